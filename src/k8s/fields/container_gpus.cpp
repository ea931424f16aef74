#include "k8s/fields/container_gpus.h"

#include <algorithm>

#include "k8s/fields/names.h"
#include "k8s/fields/quantity.h"
#include "model/limits.h"

namespace kerf {
namespace {

// Divides a total that is given in thousandths among `count` GPUs, and returns the part of each.
MilliGpu read_thousandths(const Json& total, int count) {
  const std::int64_t milli = read_count(total, kMaxGpusPerPod);
  if (count == 1 && (milli == 0 || milli > kWholeGpu.count())) {
    total.reject(
        fmt::format("is {}, but a share of one GPU is from 1 to 1000. For whole GPUs, ask for {}.",
                    milli, names::kGpuResource));
  } else if (milli == 0 || milli > (kWholeGpu * count).count() || milli % count != 0) {
    total.reject(fmt::format("is {}, which does not divide into {} equal shares from 1 to 1000.",
                             milli, count));
  }
  return MilliGpu(std::clamp<std::int64_t>(milli / count, 1, kWholeGpu.count()));
}

std::optional<ContainerGpuRequest> take_share(ResourceAmounts& amounts) {
  ContainerGpuRequest request{.resource = std::string(names::kShareResource)};
  const auto milli = take_resource(amounts, names::kShareResource, request.written_as);
  const auto memory = take_resource(amounts, names::kMemoryResource, request.written_as);
  const auto part = take_resource(amounts, names::kMemoryPartResource, request.written_as);
  const auto count = take_resource(amounts, names::kCountResource, request.written_as);
  if (request.written_as.empty()) return std::nullopt;

  GpuDemand& demand = request.demand = GpuDemand::share(MilliGpu(1));
  if (count) {
    demand.count = std::max(static_cast<int>(read_count(*count, kMaxGpusPerNode)), 1);
    if (!milli && !memory && !part) count->reject("also needs kerf.dev/gpu-milli.");
    if (read_count(*count, kMaxGpusPerNode) == 0) count->reject("is 0, but it must be at least 1.");
  }
  if (milli) demand.each = read_thousandths(*milli, demand.count);
  if (part) demand.memory_part = read_thousandths(*part, demand.count);
  if (memory) {
    const std::int64_t total = read_gpu_mebibytes(*memory).count() / kMebibyte.count();
    demand.memory = kMebibyte * ((total + demand.count - 1) / demand.count);
    if (part) part->reject("cannot be combined with kerf.dev/gpu-memory.");
  }
  if (!milli) request.dialect = request.written_as.front() + " alone";
  return request;
}

// Besides the twins of NVIDIA's names, AMD's device plugin may offer a name for each way to
// partition a GPU, such as amd.com/cpx_nps4.
std::optional<GpuPool> pool_of_amd_resource(std::string_view resource) {
  const std::string_view name = resource.substr(resource.find('/') + 1);
  if (resource == names::kAmdGpuResource) return GpuPool().of_vendor(GpuVendor::kAmd);
  const bool is_a_model = name.starts_with("gpu-");
  if (!is_a_model && name.find("px_nps") != 1) return std::nullopt;
  return GpuPool::model(name.substr(is_a_model ? 4 : 0)).of_vendor(GpuVendor::kAmd);
}

}  // namespace

ResourceAmounts requested_amounts(const Json& resources) {
  ResourceAmounts amounts;
  for (const std::string_view section : {"requests", "limits"}) {
    for (const auto& [name, amount] : resources[section].fields()) {
      if (!amount.exists()) amount.reject("has no value.");
      const auto [request, is_new] = amounts.emplace(name, amount);
      if (!is_new && pool_of_resource(name) &&
          read_amount(amount) != read_amount(request->second)) {
        request->second.reject("differs from the limit. For GPUs, give the limit alone.");
      }
    }
  }
  return amounts;
}

ContainerGpuRequest ContainerGpuRequest::of(GpuDemand demand, std::string dialect) {
  if (demand.memory_part == demand.each || demand.memory > Bytes()) demand.memory_part = MilliGpu();
  const bool whole = demand == GpuDemand::whole(demand.count);
  return {demand, std::string(whole ? names::kGpuResource : names::kShareResource),
          std::move(dialect)};
}

std::int64_t ContainerGpuRequest::units() const {
  return resource == names::kShareResource ? demand.total().count() : demand.count;
}

std::map<std::string, std::int64_t> ContainerGpuRequest::native_amounts() const {
  std::map<std::string, std::int64_t> amounts = {{resource, units()}};
  if (resource != names::kShareResource) return amounts;
  if (demand.count > 1) amounts.emplace(names::kCountResource, demand.count);
  if (demand.memory > Bytes()) {
    amounts.emplace(names::kMemoryResource,
                    std::int64_t{demand.mebibytes_of(Bytes())} * demand.count);
  } else if (demand.memory_part > MilliGpu()) {
    amounts.emplace(names::kMemoryPartResource, (demand.memory_part * demand.count).count());
  }
  return amounts;
}

std::optional<GpuPool> pool_of_resource(std::string_view resource) {
  if (resource == names::kGpuResource) return GpuPool();
  if (resource == names::kShareResource) return GpuPool::shares();
  // These time-sliced replicas are only counted.
  if (resource.ends_with(".shared")) return std::nullopt;
  if (resource.starts_with("amd.com/")) return pool_of_amd_resource(resource);
  if (resource.starts_with(names::kModelResourcePrefix)) {
    return GpuPool::model(resource.substr(names::kModelResourcePrefix.size()));
  }
  if (resource.starts_with(names::kMigResourcePrefix)) {
    return GpuPool::mig_profile(resource.substr(names::kMigResourcePrefix.size()));
  }
  return std::nullopt;
}

std::optional<Json> take_resource(ResourceAmounts& amounts, std::string_view name,
                                  std::vector<std::string>& taken) {
  const auto entry = amounts.extract(name);
  if (entry.empty()) return std::nullopt;
  taken.emplace_back(name);
  return entry.mapped();
}

bool read_isolation(const Json& value) {
  if (value.exists() && value.text() != "mig" && value.text() != "none") {
    value.reject_value("not mig or none.");
  }
  return value.text() == "mig";
}

Bytes read_gpu_mebibytes(const Json& mebibytes) {
  const std::int64_t count = read_count(mebibytes, kMaxAmount);
  if (count == 0 || count > kMaxGpuMebibytes) {
    mebibytes.reject_value(
        fmt::format("but it is a number of MiB from 1 to {}: 8192 for 8 GiB.", kMaxGpuMebibytes));
  }
  return kMebibyte * std::clamp<std::int64_t>(count, 1, kMaxGpuMebibytes);
}

std::vector<ContainerGpuRequest> take_native_requests(ResourceAmounts& amounts) {
  std::vector<ContainerGpuRequest> requests;
  if (auto share = take_share(amounts)) requests.push_back(std::move(*share));
  std::erase_if(amounts, [&requests](const ResourceAmounts::value_type& entry) {
    if (!pool_of_resource(entry.first)) return false;
    const std::string resource(entry.first);
    const auto count = static_cast<int>(read_count(entry.second, kMaxGpusPerPod));
    if (count > 0) requests.push_back({GpuDemand::whole(count), resource, "", {resource}});
    return true;
  });
  return requests;
}

}  // namespace kerf
