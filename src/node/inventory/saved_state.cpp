#include "node/inventory/saved_state.h"

#include "base/file.h"
#include "base/json_output.h"
#include "k8s/json/document_file.h"
#include "node/gpu/device_codec.h"
#include "node/inventory/state_file.h"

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
  if (!path_exists(path)) return {};
  auto state = read_state(path);
  if (state) return std::move(*state);
  move_unreadable_file(path, state.error());
  return {};
}

Result<> save_state(const std::string& path, const SavedState& state) {
  JsonValue root = {{"version", 1}, {"bootId", state.boot_id}, {"faults", state.faults}};
  for (const Device& gpu : state.gpus) root["gpus"].push_back(encode_device(gpu));
  return write_state_file({path, to_json_text(root, 1), true});
}

}  // namespace kerf
