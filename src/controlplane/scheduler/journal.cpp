#include "controlplane/scheduler/journal.h"

#include <cstdint>
#include <map>
#include <ranges>
#include <string_view>
#include <utility>

#include <fmt/format.h>
#include <unistd.h>

#include "base/log.h"
#include "base/text.h"
#include "tools/snapshot/formats.h"

namespace kerf {
namespace {

namespace fs = std::filesystem;

constexpr std::uintmax_t kFilesKept = 4;
constexpr std::string_view kFilePrefix = "journal-";

// Returns the journal files in `folder`, by their number.
std::map<std::uint64_t, fs::path> journals_in(const std::string& folder) {
  std::map<std::uint64_t, fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
       entry.increment(error)) {
    const std::string stem = entry->path().stem();
    if (entry->path().extension() != ".jsonl" || !stem.starts_with(kFilePrefix)) continue;
    if (const auto number = parse_unsigned(stem.substr(kFilePrefix.size()))) {
      files[*number] = entry->path();
    }
  }
  return files;
}

}  // namespace

Result<> Journal::prepare(const JournalOptions& options) {
  std::error_code error;
  if (fs::create_directories(options.folder, error)) {
    fs::permissions(options.folder, fs::perms::owner_all, error);
  }
  if (!error && access(options.folder.c_str(), W_OK) != 0) error = {errno, std::generic_category()};
  if (error) return bad_input("cannot keep a journal in {}: {}.", options.folder, error.message());
  return {};
}

Journal::Journal(JournalOptions options, const EngineOptions& settings)
    : options_(std::move(options)) {
  const auto files = journals_in(options_.folder);
  std::uintmax_t total = options_.max_bytes / kFilesKept;
  for (const auto& [older, path] : std::views::reverse(files)) {
    std::error_code error;
    const std::uintmax_t size = fs::file_size(path, error);
    total += error ? 0 : size;
    if (total > options_.max_bytes) fs::remove(path, error);
  }
  const std::uint64_t number = files.empty() ? 1 : files.rbegin()->first + 1;
  path_ = fs::path(options_.folder) / fmt::format("{}{:06}.jsonl", kFilePrefix, number);
  file_.open(path_, std::ios::binary);
  append(encode_settings(settings));
}

void Journal::write(const JournalEntry& entry) {
  if (is_open()) append(encode_journal_entry(entry));
}

void Journal::append(const std::string& line) {
  bytes_ += line.size();
  if (bytes_ > options_.max_bytes / kFilesKept) {
    log::warn("{} is full, so the journal has a gap until the next file", path_.string());
    file_.close();
    return;
  }
  if (file_ << line << std::flush) return;
  log::warn("cannot write {}, so the journal is turned off", path_.string());
  has_given_up_ = true;
  file_.close();
}

void Journal::note_caught_up() {
  if (std::exchange(has_caught_up_, true) || bytes_ <= options_.max_bytes / kFilesKept / 2) return;
  // Otherwise each new file would at once call for the next.
  log::warn("the journal ends with {}: this cluster needs a --journal-mib of at least {}",
            path_.string(), ((bytes_ * kFilesKept * 2) >> 20) + 1);
  has_given_up_ = true;
}

bool Journal::wants_a_new_file() const {
  return has_caught_up_ && !has_given_up_ && bytes_ > options_.max_bytes / kFilesKept * 3 / 4;
}

}  // namespace kerf
