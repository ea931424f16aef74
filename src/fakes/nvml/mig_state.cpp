#include "fakes/nvml/mig_state.h"

#include <algorithm>

#include "base/containers.h"
#include "base/json_output.h"
#include "k8s/json/document_file.h"

namespace kerf {

Result<MigState> MigState::parse(const std::string& text, const std::string& file) {
  const DocumentFile parsed = KERF_TRY(DocumentFile::parse(text, file));
  MigState state;
  if (parsed.documents().empty()) return state;
  const Json root = parsed.documents().front();
  if (root["version"].text() != "1") root["version"].reject("should be 1.");
  for (const auto& [uuid, entry] : root["gpus"].fields()) {
    EmulatedMig& mig = state.by_uuid[std::string(uuid)];
    if (entry["on"].exists()) mig.is_on = entry["on"].boolean();
    if (entry["pending"].exists()) mig.pending = entry["pending"].boolean();
    for (const Json& one : entry["instances"].items()) {
      mig.instances.push_back(
          {one["profile"].text(), static_cast<unsigned>(one["start"].integer(0, 7)),
           static_cast<unsigned>(one["id"].integer(0, 255)), one["complete"].boolean(true)});
    }
  }
  KERF_TRY(parsed.check(root));
  return state;
}

std::string MigState::text() const {
  JsonValue root = {{"version", 1}, {"gpus", JsonValue::object()}};
  for (const auto& [uuid, mig] : by_uuid) {
    JsonValue& entry = root["gpus"][uuid] = {{"instances", JsonValue::array()}};
    if (mig.is_on) entry["on"] = *mig.is_on;
    if (mig.pending) entry["pending"] = *mig.pending;
    for (const auto& [profile, start, id, is_complete] : mig.instances) {
      entry["instances"].push_back(
          {{"profile", profile}, {"start", start}, {"id", id}, {"complete", is_complete}});
    }
  }
  return to_json_text(root, 1);
}

void MigState::apply_to(Machine& machine) const {
  for (EmulatedGpu& gpu : machine.gpus) {
    const EmulatedMig* mig = find_or_null(by_uuid, gpu.device.uuid);
    if (mig == nullptr) continue;
    Device& device = gpu.device;
    device.mig_enabled = mig->is_on.value_or(device.mig_enabled);
    gpu.pending_mig_mode = mig->pending;
    for (const auto& [name, start, id, is_complete] : mig->instances) {
      const auto profile = std::ranges::find(gpu.profiles, name, &EmulatedProfile::name);
      if (profile == gpu.profiles.end()) continue;
      device.gpu_instances.push_back({id, name, static_cast<int>(start)});
      if (!is_complete) continue;
      // A real UUID follows from the chip and the instance's position.
      device.mig_instances.push_back(
          {static_cast<int>(device.mig_instances.size()),
           fmt::format("MIG-{:08}-{:04}-{:04}-{:04}-000000000000", gpu.mig_uuid_seed, device.index,
                       profile->id, start),
           name, profile->memory, id});
    }
  }
}

}  // namespace kerf
