#include "node/inventory/saved_state.h"

#include <filesystem>
#include <mutex>

#include <nlohmann/json.hpp>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "k8s/json/document_file.h"
#include "node/gpu/device_codec.h"

namespace kerf {
namespace {

Result<SavedState> read_state(const std::string& path) {
  const std::string text = KERF_TRY(read_text_file(path));
  const DocumentFile file = KERF_TRY(DocumentFile::parse(text, path));
  if (file.documents().empty()) return failed("{} is empty.", path);
  const Json root = file.documents().front();
  if (root["version"].text() != "1") root["version"].reject("should be 1.");
  SavedState state{.boot_id = root["bootId"].text()};
  for (const Json& gpu : root["gpus"].items()) state.gpus.push_back(decode_device(gpu, 0));
  for (const auto& [uuid, reason] : root["faults"].fields()) {
    state.faults.emplace(uuid, reason.text());
  }
  KERF_TRY(file.check(root));
  return state;
}

}  // namespace

SavedState load_state(const std::string& path) {
  if (!is_there(path)) return {};
  auto state = read_state(path);
  if (state) return std::move(*state);
  set_aside(path, state.error());
  return {};
}

Result<> save_state(const std::string& path, const SavedState& state) {
  nlohmann::ordered_json root = {
      {"version", 1}, {"bootId", state.boot_id}, {"faults", state.faults}};
  for (const Device& gpu : state.gpus) root["gpus"].push_back(encode_device(gpu));
  return write_state_file(
      {path, root.dump(1, ' ', false, nlohmann::json::error_handler_t::replace), true});
}

void set_aside(const std::string& path, const Error& why) {
  const std::string aside = fmt::format("{}.unreadable-{}", path, wall_now().count());
  log::warn("starting afresh, and keeping the old state as {}: {}", aside, why.message);
  std::error_code ignored;
  std::filesystem::rename(path, aside, ignored);
}

Result<> write_state_file(const OutputFile& file) {
  // Two threads that write into one folder would use the same name for their drafts.
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  std::error_code ignored;
  std::filesystem::create_directory(std::filesystem::path(file.path).parent_path(), ignored);
  return write_files({&file, 1});
}

}  // namespace kerf
