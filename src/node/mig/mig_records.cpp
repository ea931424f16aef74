#include "node/mig/mig_records.h"

#include <algorithm>
#include <array>

#include "base/containers.h"
#include "k8s/objects/mig_profile_codec.h"
#include "node/inventory/state_file.h"

namespace kerf {
namespace {

using State = MigRecord::State;

constexpr std::array<std::string_view, 3> kStateNames = {"creating", "created", "gone"};

MigRecord decode_record(const Json& entry) {
  const auto* state = std::ranges::find(kStateNames, entry["state"].text());
  if (state == kStateNames.end()) entry["state"].reject_value("not creating, created or gone.");
  return {static_cast<State>((state - kStateNames.begin()) % std::ssize(kStateNames)),
          static_cast<unsigned>(entry["gpuInstance"].integer(0, 1 << 30)), entry["uuid"].text(),
          entry["changed"].boolean()};
}

bool owns(const MigRecord& record, const GpuInstance& instance) {
  return record.state == State::kCreating ||
         (record.state == State::kCreated && record.gpu_instance == instance.id);
}

void observe_one(const PlacementId& placement, const Device& gpu, MigRecord& record) {
  const auto instance = std::ranges::find_if(gpu.gpu_instances, [&](const GpuInstance& one) {
    return one.profile == placement.profile && one.start == placement.start;
  });
  if (instance == gpu.gpu_instances.end() || !owns(record, *instance)) {
    record.state = State::kGone;
    return;
  }
  const auto complete =
      std::ranges::find(gpu.mig_instances, instance->id, &MigInstance::gpu_instance);
  if (record.state != State::kCreating || complete == gpu.mig_instances.end()) return;
  // A container's device nodes follow from the id of its GPU instance.
  record.has_changed |= !record.uuid.empty() &&
                        (record.uuid != complete->uuid || record.gpu_instance != instance->id);
  record.state = State::kCreated;
  record.gpu_instance = instance->id;
  record.uuid = complete->uuid;
}

}  // namespace

MigRecords MigRecords::load(const std::string& path, const std::string& boot_id) {
  MigRecords records;
  const auto decode = [&records](const Json& root) {
    records.boot_id = root["bootId"].text();
    for (const auto& [id, entry] : root["instances"].fields()) {
      if (!is_placement_id(id)) entry.reject("is not under the id of a placement.");
      records.by_placement.emplace(id, decode_record(entry));
    }
    for (const auto& [product, list] : root["profiles"].fields()) {
      records.profiles.emplace(product, decode_mig_profiles(list));
    }
  };
  if (!read_state_file(path, decode)) records = {};
  if (std::exchange(records.boot_id, boot_id) == boot_id) return records;
  for (auto& [id, record] : records.by_placement) record.state = State::kGone;
  return records;
}

Result<> MigRecords::save(const std::string& path) const {
  JsonValue root = {{"version", 1}, {"bootId", boot_id}, {"instances", JsonValue::object()}};
  for (const auto& [id, record] : by_placement) {
    root["instances"][id] = {{"state", kStateNames.at(static_cast<std::size_t>(record.state))},
                             {"gpuInstance", record.gpu_instance},
                             {"uuid", record.uuid},
                             {"changed", record.has_changed}};
  }
  for (const auto& [product, list] : profiles) {
    root["profiles"][product] = encode_mig_profiles(*list);
  }
  return write_state_file({path, to_json_text(root, 1), true});
}

void MigRecords::annotate(Discovery& discovery) const {
  for (Device& gpu : discovery.gpus) {
    const Shared<MigProfiles>* known = find_or_null(profiles, gpu.product);
    if (gpu.mig_capable && gpu.mig_profiles->empty() && known != nullptr) gpu.mig_profiles = *known;
    for (GpuInstance& instance : gpu.gpu_instances) {
      const std::string id = PlacementId{gpu.uuid, instance.profile, instance.start}.text();
      const MigRecord* record = find_or_null(by_placement, id);
      instance.is_on_demand = record != nullptr && owns(*record, instance);
      for (MigInstance& inner : gpu.mig_instances) {
        if (instance.is_on_demand && inner.gpu_instance == instance.id) inner.placement = id;
      }
    }
  }
  // A GPU that the driver cannot find is known from the state file, which has no GPU instances.
  for (const auto& [id, record] : by_placement) {
    for (Device& gpu : discovery.gpus) {
      if (record.state != State::kCreated || !gpu.gpu_instances.empty()) continue;
      std::erase_if(gpu.mig_instances,
                    [&uuid = record.uuid](const MigInstance& one) { return one.uuid == uuid; });
    }
  }
}

void MigRecords::observe(const Discovery& discovery) {
  for (const Device& gpu : discovery.gpus) {
    if (!gpu.mig_profiles->empty()) profiles[gpu.product] = gpu.mig_profiles;
  }
  for (auto& [id, record] : by_placement) {
    const PlacementId placement = *PlacementId::parse(id);
    if (const Device* gpu = discovery.find(placement.gpu)) observe_one(placement, *gpu, record);
  }
}

}  // namespace kerf
