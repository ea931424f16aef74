// Volcano's vGPUs. pod_group_codec.cpp reads Volcano's PodGroups.

#include "k8s/dialects/hami.h"

namespace kerf {
namespace {

constexpr HamiScheme kVolcano = {
    .system = "Volcano",
    .count = "volcano.sh/vgpu-number",
    .mebibytes = "volcano.sh/vgpu-memory",
    .memory_percent = "volcano.sh/vgpu-memory-percentage",
    .core_percent = "volcano.sh/vgpu-cores",
    .allowed_uuids = "volcano.sh/vgpu-use-gpuuuid",
    .banned_uuids = "volcano.sh/vgpu-nouse-gpuuuid",
    .recorded_gpus = "volcano.sh/vgpu-ids-new",
    .recorded_node = "volcano.sh/vgpu-node",
};

void add_volcano_filters(const Json& annotations, std::vector<std::string>& /*models*/,
                         GpuExtras& extras) {
  kVolcano.add_uuid_filters(annotations, extras);
}

}  // namespace

constexpr Dialect kVolcanoDialect = {
    .scheduler_name = "volcano",
    .take_request = [](ResourceAmounts& amounts) { return kVolcano.take_request(amounts); },
    .is_uncounted_resource =
        [](std::string_view name) { return kVolcano.is_uncounted_resource(name); },
    .add_filters = add_volcano_filters,
    .decode_recorded_gpus =
        [](const Json& pod, std::span<const GpuContainer> containers) {
          return kVolcano.decode_recorded_gpus(pod, containers);
        },
};

}  // namespace kerf
