#include "k8s/objects/gpus_annotation.h"

#include <algorithm>

#include "base/json_output.h"
#include "model/limits.h"

namespace kerf {

GpuGrants grants_on(std::span<const GpuContainer> containers, std::span<const Gpu* const> gpus,
                    std::span<const std::string> ids) {
  GpuGrants grants;
  for (const GpuContainer& container : containers) {
    const GpuDemand& demand = container.request.demand;
    const auto count = static_cast<std::size_t>(demand.count);
    KERF_CHECK(container.first + count <= gpus.size());
    for (std::size_t i = container.first; i < container.first + count; ++i) {
      const Gpu& gpu = *gpus[i];
      const auto placement = ids.empty() ? std::nullopt : PlacementId::parse(ids[i]);
      const MigProfile* profile =
          placement ? find_profile(*gpu.mig_profiles, placement->profile) : nullptr;
      grants[container.name].push_back(
          profile != nullptr
              ? GpuGrant{ids[i], demand.each, profile->memory.count() / kMebibyte.count()}
              : GpuGrant{gpu.uuid, demand.each, demand.mebibytes_of(gpu.memory)});
    }
  }
  return grants;
}

std::vector<std::string> uuids_by_part(std::span<const GpuContainer> containers,
                                       const GpuGrants& grants) {
  std::vector<std::string> uuids;
  for (const GpuContainer& container : containers) {
    const auto own = grants.find(container.name);
    if (own == grants.end() || std::ssize(own->second) != container.request.demand.count) return {};
    if (container.first > std::size_t{kMaxGpusPerPod}) return {};
    uuids.resize(std::max(uuids.size(), container.first + own->second.size()));
    for (std::size_t i = 0; i < own->second.size(); ++i) {
      uuids[container.first + i] = own->second[i].uuid;
    }
  }
  return uuids;
}

std::string encode_gpus_annotation(const GpuGrants& grants) {
  // A pod may have hundreds of init containers. Their names are distinct, so they are appended
  // without the linear search that a JsonValue makes for each new key.
  JsonValue::object_t containers;
  for (const auto& [name, own] : grants) {
    JsonValue& entries = containers.emplace_back(name, JsonValue::array()).second;
    for (const auto& [uuid, milli, mebibytes] : own) {
      entries.push_back(
          {{"uuid", parent_uuid(uuid)}, {"milli", milli.count()}, {"memoryMiB", mebibytes}});
      if (const auto placement = PlacementId::parse(uuid)) {
        entries.back()["mig"] = {{"profile", placement->profile}, {"start", placement->start}};
      }
    }
  }
  return to_json_text({{"version", 1}, {"containers", std::move(containers)}});
}

GpuGrants decode_gpu_grants(const Json& root) {
  if (root["version"].text() != "1") root["version"].reject("should be 1.");
  GpuGrants grants;
  for (const auto& [container, entries] : root["containers"].fields()) {
    for (const Json& entry : entries.items()) {
      std::string id = entry["uuid"].text();
      if (const Json mig = entry["mig"]; mig.exists()) {
        id = PlacementId{id, mig["profile"].text(), static_cast<int>(mig["start"].integer(0, 255))}
                 .text();
      }
      grants[std::string(container)].push_back(
          {std::move(id), MilliGpu(entry["milli"].integer(0, kWholeGpu.count())),
           entry["memoryMiB"].integer(0, kMaxGpuMebibytes)});
    }
  }
  return grants;
}

GpuGrants decode_gpus_annotation(const std::string& annotation) {
  if (annotation.empty()) return {};
  JsonDocument document;
  const auto root = document.parse(annotation);
  if (!root) return {};
  GpuGrants grants = decode_gpu_grants(*root);
  return root->take_problem() ? GpuGrants() : grants;
}

}  // namespace kerf
