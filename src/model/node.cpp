#include "model/node.h"

#include <algorithm>
#include <set>

#include "base/containers.h"

namespace kerf {

std::string placeholder_uuid(int index) { return "index:" + std::to_string(index); }

std::string replica_uuid(std::string_view uuid, int number) {
  return std::string(uuid) + "::" + std::to_string(number);
}

std::string_view physical_uuid(std::string_view uuid) { return uuid.substr(0, uuid.find("::")); }

std::vector<Gpu> identical_gpus(int count, std::string_view product, Bytes memory) {
  std::vector<Gpu> gpus;
  gpus.reserve(static_cast<std::size_t>(count));
  for (int index = 0; index < count; ++index) {
    gpus.push_back({index, placeholder_uuid(index), std::string(product), memory});
  }
  return gpus;
}

bool is_called(const Gpu& gpu, std::string_view uuid_or_placeholder) {
  return gpu.uuid == uuid_or_placeholder || placeholder_uuid(gpu.index) == uuid_or_placeholder;
}

bool is_listed_in(const Gpu& gpu, const GpuPool& pool) {
  return gpu.pools && contains(*gpu.pools, pool);
}

std::optional<std::size_t> find_gpu(const Node& node, std::string_view uuid) {
  uuid = parent_uuid(uuid);
  const auto found =
      std::ranges::find_if(node.gpus, [uuid](const Gpu& gpu) { return is_called(gpu, uuid); });
  if (found == node.gpus.end()) return std::nullopt;
  return static_cast<std::size_t>(found - node.gpus.begin());
}

std::int64_t physical_gpus(const Node& node) {
  std::set<std::pair<GpuVendor, int>> indexes;
  for (const Gpu& gpu : node.gpus) indexes.emplace(gpu.vendor, gpu.index);
  return std::ssize(indexes);
}

MilliGpu gpu_capacity(const Node& node) {
  return kWholeGpu * std::ranges::count(node.gpus, true, &Gpu::healthy);
}

}  // namespace kerf
