#include "node/inventory/state_file.h"

#include <filesystem>
#include <mutex>

#include "base/clock.h"
#include "base/log.h"
#include "k8s/json/document_file.h"

namespace kerf {
namespace {

Result<> decode_state_file(const std::string& path,
                           const std::function<void(const Json&)>& decode) {
  const std::string text = KERF_TRY(read_text_file(path));
  const DocumentFile file = KERF_TRY(DocumentFile::parse(text, path));
  if (file.documents().empty()) return failed("{} is empty.", path);
  const Json root = file.documents().front();
  if (root["version"].text() != "1") root["version"].reject("should be 1.");
  decode(root);
  return file.check(root);
}

// Renames a file that cannot be read and logs why, so that a person can still look at it.
void move_unreadable_file(const std::string& path, const Error& why) {
  const std::string aside = fmt::format("{}.unreadable-{}", path, wall_now().count());
  log::warn("starting without the old state, which cannot be read and is kept as {}: {}", aside,
            why.message);
  std::error_code ignored;
  std::filesystem::rename(path, aside, ignored);
}

}  // namespace

bool read_state_file(const std::string& path, const std::function<void(const Json&)>& decode) {
  if (!path_exists(path)) return false;
  const Result<> decoded = decode_state_file(path, decode);
  if (!decoded) move_unreadable_file(path, decoded.error());
  return decoded.has_value();
}

Result<> write_state_file(const OutputFile& file) {
  // Two threads that write into one folder would use the same name for their temporary files.
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  std::error_code ignored;
  std::filesystem::create_directory(std::filesystem::path(file.path).parent_path(), ignored);
  return write_files({&file, 1});
}

}  // namespace kerf
