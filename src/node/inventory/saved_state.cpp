#include "node/inventory/saved_state.h"

#include "base/json_output.h"
#include "node/gpu/device_codec.h"
#include "node/inventory/state_file.h"

namespace kerf {

SavedState load_state(const std::string& path) {
  SavedState state;
  const auto decode = [&state](const Json& root) {
    state.boot_id = root["bootId"].text();
    for (const Json& gpu : root["gpus"].items()) state.gpus.push_back(decode_device(gpu, 0));
    for (const auto& [uuid, reason] : root["faults"].fields()) {
      state.faults.emplace(uuid, reason.text());
    }
  };
  return read_state_file(path, decode) ? state : SavedState();
}

Result<> save_state(const std::string& path, const SavedState& state) {
  JsonValue root = {{"version", 1}, {"bootId", state.boot_id}, {"faults", state.faults}};
  for (const Device& gpu : state.gpus) root["gpus"].push_back(encode_device(gpu));
  return write_state_file({path, to_json_text(root, 1), true});
}

}  // namespace kerf
