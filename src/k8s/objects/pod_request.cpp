#include "k8s/objects/pod_request.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/containers.h"
#include "k8s/dialects/dialects.h"
#include "k8s/fields/bounded_name.h"
#include "k8s/fields/names.h"
#include "k8s/fields/quantity.h"
#include "k8s/objects/claim_codec.h"
#include "model/gpu_model.h"
#include "model/limits.h"

namespace kerf {
namespace {

// Amounts of resources, keyed by name. CPU is in thousandths, and each other resource in its own
// unit.
class Usage {
 public:
  Usage() = default;
  explicit Usage(const ResourceAmounts& amounts) {
    for (const auto& [name, amount] : amounts) (*this)[name] = read(name, amount);
  }
  explicit Usage(const Json& map) {
    for (const auto& [name, amount] : map.fields()) (*this)[name] = read(name, amount);
  }

  std::int64_t& operator[](std::string_view name) { return amounts_[std::string(name)]; }
  const std::map<std::string, std::int64_t>& amounts() const { return amounts_; }

  std::int64_t amount_of(const std::string& name) const {
    const std::int64_t* amount = find_or_null(amounts_, name);
    return amount != nullptr ? *amount : 0;
  }

  void add(const Usage& other) {
    for (const auto& [name, amount] : other.amounts_) {
      amounts_[name] = std::min(amounts_[name] + amount, kMaxAmount);
    }
  }

  void raise_to(const Usage& other) {
    for (const auto& [name, amount] : other.amounts_) {
      amounts_[name] = std::max(amounts_[name], amount);
    }
  }

 private:
  static std::int64_t read(std::string_view name, const Json& amount) {
    if (name == "cpu") return read_cpu(amount).count();
    return name == "memory" ? read_memory(amount).count() : read_amount(amount);
  }

  std::map<std::string, std::int64_t> amounts_;
};

bool is_resize_infeasible(const Json& status) {
  return std::ranges::any_of(status["conditions"].items(), [](const Json& condition) {
    return condition["type"].text() == "PodResizePending" &&
           condition["reason"].text() == "Infeasible";
  });
}

// Returns what each container holds according to the pod's status, by the container's name.
std::map<std::string, Usage> held_by_containers(const Json& status) {
  std::map<std::string, Usage> by_name;
  for (const std::string_view list : {"initContainerStatuses", "containerStatuses"}) {
    for (const Json& container : status[list].items()) {
      if (!container["resources"].exists()) continue;
      Usage& held = by_name[container["name"].text()] = Usage(container["resources"]["requests"]);
      held.raise_to(Usage(container["allocatedResources"]));
    }
  }
  return by_name;
}

// Returns the resources that the pod's ResourceClaim accounts for, by the container's name.
std::map<std::string, std::set<std::string>> claimed_by_containers(const Json& pod) {
  std::map<std::string, std::set<std::string>> by_name;
  for (const Json& mapping : extended_resource_claim_of(pod)["requestMappings"].items()) {
    by_name[mapping["containerName"].text()].insert(mapping["resourceName"].text());
  }
  return by_name;
}

class RequestDecoder {
 public:
  explicit RequestDecoder(const Json& pod)
      : pod_(pod),
        annotations_(pod["metadata"]["annotations"]),
        annotated_(decode_annotated_request(pod)),
        runs_as_written_(pod["spec"]["nodeName"].exists() && pod["spec"]["schedulerName"].exists()),
        is_resize_infeasible_(is_resize_infeasible(pod["status"])),
        held_(held_by_containers(pod["status"])),
        claimed_(claimed_by_containers(pod)) {}

  PodRequest decode() && {
    const Json spec = pod_["spec"];
    Usage peak = peak_of_containers(spec);
    if (annotated_) annotated_->where.reject("is for a container that the pod does not have.");
    for (const Json& claim : pod_["status"]["nodeAllocatableResourceClaimStatuses"].items()) {
      peak.add(Usage(claim["resources"]));
    }
    apply_pod_level(spec["resources"], peak);
    apply_pod_level_resize(spec["resources"]["requests"], peak);
    peak.add(Usage(spec["overhead"]));

    result_.request.cpu = std::min(MilliCpu(std::exchange(peak["cpu"], 0)), kMaxCpu);
    result_.request.memory = std::min(Bytes(std::exchange(peak["memory"], 0)), kMaxMemory);
    for (const auto& [name, amount] : peak.amounts()) {
      // GPUs are booked one by one, but the kubelet also checks their sum.
      if (amount > 0) {
        result_.resources.push_back({name, amount, pool_of_resource(name).has_value()});
      }
    }
    if (!result_.gpu_containers.empty()) set_gpus();
    return std::move(result_);
  }

 private:
  Usage peak_of_containers(const Json& spec) {
    Usage running;
    Usage peak;
    std::size_t position = 0;
    for (const Json& container : spec["initContainers"].items()) {
      const bool is_sidecar = container["restartPolicy"].text() == "Always";
      if (is_sidecar) {
        running.add(usage_of(container, ContainerRole::kSidecar, position++));
        continue;
      }
      // The sidecars' other resources reach their peak later, with the app containers.
      const Usage own = usage_of(container, ContainerRole::kInit, position++);
      for (const auto& [name, amount] : own.amounts()) {
        peak[name] = std::max(peak[name], std::min(amount + running.amount_of(name), kMaxAmount));
      }
    }
    position = 0;
    for (const Json& container : spec["containers"].items()) {
      running.add(usage_of(container, ContainerRole::kApp, position++));
    }
    peak.raise_to(running);
    return peak;
  }

  Usage usage_of(const Json& container, ContainerRole role, std::size_t position) {
    const std::string name = read_bounded_name(container["name"]);
    ResourceAmounts amounts = requested_amounts(container["resources"]);
    // The kubelet does not count the resources that a claim serves.
    if (const auto* claimed = find_or_null(claimed_, name)) {
      std::erase_if(amounts, [claimed](const auto& amount) {
        return claimed->contains(std::string(amount.first));
      });
    }
    std::vector<ContainerGpuRequest> requests = take_dialect_requests(amounts);
    std::ranges::move(take_native_requests(amounts), std::back_inserter(requests));
    const bool is_first = role == ContainerRole::kApp && position == 0;
    if (annotated_ && (annotated_->container.empty() ? is_first : annotated_->container == name)) {
      add_annotated_request(requests);
    }

    Usage usage(amounts);
    if (role != ContainerRole::kInit) apply_resize(name, usage);
    for (ContainerGpuRequest& request : requests) {
      if (request.dialect.empty() || !runs_as_written_) {
        usage[request.resource] += request.units();
      } else if (std::ranges::count(request.written_as, names::kGpuResource) > 0) {
        // The kubelet counts each of HAMi's shares as one nvidia.com/gpu.
        usage[names::kGpuResource] += request.demand.count;
      }
      result_.gpu_containers.push_back({name, role, position, std::move(request)});
    }
    return usage;
  }

  // The webhook keeps the annotations when it translates them into resources, so a container may
  // have both, provided that they agree.
  void add_annotated_request(std::vector<ContainerGpuRequest>& requests) {
    const AnnotatedRequest annotated = *std::exchange(annotated_, std::nullopt);
    if (requests.empty()) {
      requests.push_back(annotated.request);
    } else if (requests.front().demand != annotated.request.demand) {
      annotated.where.reject("asks for other GPUs than the container's resources do.");
    }
  }

  // During an in-place resize a container holds the larger of its old and new amounts.
  void apply_resize(const std::string& name, Usage& usage) const {
    const Usage* held = find_or_null(held_, name);
    if (held == nullptr) return;
    for (const char* resource : {"cpu", "memory"}) {
      const std::int64_t old = held->amount_of(resource);
      usage[resource] = is_resize_infeasible_ ? old : std::max(usage[resource], old);
    }
  }

  static void apply_pod_level(const Json& resources, Usage& peak) {
    const Usage own(requested_amounts(resources));
    const Usage requests(resources["requests"]);
    for (const auto& [name, amount] : own.amounts()) {
      // A pod-level limit serves as the request only if no container requests the resource.
      if (requests.amounts().contains(name) || peak[name] == 0 || name.starts_with("hugepages-")) {
        peak[name] = amount;
      }
    }
  }

  // During an in-place resize of pod-level resources, the pod holds the larger of its old and new
  // amounts.
  void apply_pod_level_resize(const Json& requests, Usage& peak) const {
    const Json status = pod_["status"];
    if (!requests.exists() || !status["resources"].exists()) return;
    Usage held(status["resources"]["requests"]);
    held.raise_to(Usage(status["allocatedResources"]));
    for (const auto& [name, amount] : requests.fields()) {
      peak[name] = is_resize_infeasible_ ? held[name] : std::max(peak[name], held[name]);
    }
  }

  void set_gpus() {
    Request& request = result_.request;
    std::vector<GpuPart> parts = lay_out_gpus(result_.gpu_containers);
    request.gpu = parts.front().demand;
    request.pool = parts.front().pool;
    parts.erase(parts.begin());

    const GpuChoice choice = decode_gpu_choice(annotations_);
    request.models = choice.models;
    GpuExtras extras{.more_parts = std::move(parts)};
    add_dialect_filters(annotations_, request.models, extras);
    request.extras = Shared(std::move(extras));
    choice.apply_unless_set(request);
  }

  Json pod_;
  Json annotations_;
  std::optional<AnnotatedRequest> annotated_;  // Reset once its container has been found.
  // Whether the pod is already bound in a real cluster, so that no webhook will rewrite its
  // dialect.
  bool runs_as_written_;
  bool is_resize_infeasible_;
  std::map<std::string, Usage> held_;
  std::map<std::string, std::set<std::string>> claimed_;
  PodRequest result_;
};

}  // namespace

void GpuChoice::inherit(const GpuChoice& outer) {
  if (models.empty()) models = outer.models;
  if (min_memory == Bytes()) min_memory = outer.min_memory;
  if (!vendor_of_shares) vendor_of_shares = outer.vendor_of_shares;
  if (!isolation) isolation = outer.isolation;
}

void GpuChoice::apply_unless_set(Request& request) const {
  if (request.gpu.is_none() || *this == GpuChoice()) return;
  if (request.models.empty()) request.models = models;
  const bool sets_vendor = vendor_of_shares && !request.extras->names_vendor;
  edit_shared(request.extras, [&](GpuExtras& extras) {
    if (extras.min_memory == Bytes()) extras.min_memory = min_memory;
    if (isolation && !request.is_isolated() && request.has_share()) extras.isolation = *isolation;
    const auto set_vendor = [&](const GpuDemand& demand, GpuPool& pool) {
      if (!sets_vendor || (!demand.is_share() && !pool.is_shares())) return;
      pool = pool.of_vendor(*vendor_of_shares);
      extras.names_vendor = true;
    };
    set_vendor(request.gpu, request.pool);
    for (GpuPart& part : extras.more_parts) set_vendor(part.demand, part.pool);
  });
}

GpuChoice decode_gpu_choice(const Json& annotations) {
  const Json models = annotations[names::kModelsAnnotation];
  const Json min_memory = annotations[names::kMinMemoryAnnotation];
  auto list = parse_model_list(models.text());
  if (!list) models.reject(list.error().message);
  GpuChoice choice{std::move(list).value_or(std::vector<std::string>()), read_memory(min_memory)};
  if (min_memory.exists() && choice.min_memory < kMebibyte) {
    min_memory.reject_value("which is less than 1 MiB. Give a unit, as in 40Gi.");
  }
  if (const Json vendor = annotations[names::kVendorAnnotation]; vendor.exists()) {
    for (const GpuVendor one : kGpuVendors) {
      if (vendor.text() == name_of(one)) choice.vendor_of_shares = one;
    }
    if (!choice.vendor_of_shares) vendor.reject_value("not nvidia or amd.");
  }
  if (const Json isolation = annotations[names::kIsolationAnnotation]; isolation.exists()) {
    choice.isolation = read_isolation(isolation) ? Isolation::kMig : Isolation::kNone;
  }
  return choice;
}

PodRequest decode_pod_request(const Json& pod) { return RequestDecoder(pod).decode(); }

}  // namespace kerf
