#include "k8s/objects/pod_request.h"

#include <algorithm>

#include "k8s/dialects/dialects.h"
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

class RequestDecoder {
 public:
  explicit RequestDecoder(const Json& pod)
      : pod_(pod),
        annotations_(pod["metadata"]["annotations"]),
        annotated_(decode_annotated_request(pod)),
        runs_as_written_(pod["spec"]["nodeName"].exists() &&
                         pod["spec"]["schedulerName"].exists()) {}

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
      Usage needed = usage_of(
          container, is_sidecar ? ContainerRole::kSidecar : ContainerRole::kInit, position++);
      needed.add(running);
      peak.raise_to(needed);
      if (is_sidecar) running = needed;
    }
    position = 0;
    for (const Json& container : spec["containers"].items()) {
      running.add(usage_of(container, ContainerRole::kApp, position++));
    }
    peak.raise_to(running);
    return peak;
  }

  Usage usage_of(const Json& container, ContainerRole role, std::size_t position) {
    const std::string name = container["name"].text();
    ResourceAmounts amounts = requested_amounts(container["resources"]);
    // The pod's ResourceClaim accounts for these resources, and the kubelet does not count them.
    for (const Json& mapping : extended_resource_claim_of(pod_)["requestMappings"].items()) {
      if (mapping["containerName"].text() == name) amounts.erase(mapping["resourceName"].text());
    }
    std::vector<ContainerGpuRequest> requests = take_dialect_requests(amounts);
    std::ranges::move(take_native_requests(amounts), std::back_inserter(requests));
    const bool is_first = role == ContainerRole::kApp && position == 0;
    if (annotated_ && (annotated_->container.empty() ? is_first : annotated_->container == name)) {
      add_annotated_request(requests);
    }

    Usage usage(amounts);
    if (role != ContainerRole::kInit) apply_resize(name, role, usage);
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
  void apply_resize(const std::string& name, ContainerRole role, Usage& usage) const {
    const Json status = pod_["status"];
    const bool is_app = role == ContainerRole::kApp;
    for (const Json& one : status[is_app ? "containerStatuses" : "initContainerStatuses"].items()) {
      if (one["name"].text() != name || !one["resources"].exists()) continue;
      Usage held(one["resources"]["requests"]);
      held.raise_to(Usage(one["allocatedResources"]));
      const bool is_infeasible = is_resize_infeasible(status);
      for (const std::string_view resource : {"cpu", "memory"}) {
        usage[resource] =
            is_infeasible ? held[resource] : std::max(usage[resource], held[resource]);
      }
    }
  }

  static void apply_pod_level(const Json& resources, Usage& peak) {
    const Usage own(requested_amounts(resources));
    for (const auto& [name, amount] : own.amounts()) {
      // A pod-level limit serves as the request only if no container requests the resource.
      if (resources["requests"][name].exists() || peak[name] == 0 ||
          name.starts_with("hugepages-")) {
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
    const bool is_infeasible = is_resize_infeasible(status);
    for (const auto& [name, amount] : requests.fields()) {
      peak[name] = is_infeasible ? held[name] : std::max(peak[name], held[name]);
    }
  }

  void set_gpus() {
    Request& request = result_.request;
    std::vector<GpuPart> parts = lay_out_gpus(result_.gpu_containers);
    request.gpu = parts.front().demand;
    request.pool = parts.front().pool;
    parts.erase(parts.begin());

    const Json models = annotations_[names::kModelsAnnotation];
    if (auto list = parse_model_list(models.text())) {
      request.models = std::move(*list);
    } else {
      models.reject(list.error().message);
    }
    GpuExtras extras{.min_memory = read_min_memory(), .more_parts = std::move(parts)};
    add_dialect_filters(annotations_, request.models, extras);
    request.extras = Shared(std::move(extras));
  }

  Bytes read_min_memory() const {
    const Json annotation = annotations_[names::kMinMemoryAnnotation];
    const Bytes least = read_memory(annotation);
    if (annotation.exists() && least < kMebibyte) {
      annotation.reject_value("which is less than 1 MiB. Give a unit, as in 40Gi.");
    }
    return least;
  }

  Json pod_;
  Json annotations_;
  std::optional<AnnotatedRequest> annotated_;  // Reset once its container has been found.
  // Whether the pod is already bound in a real cluster, so that no webhook will rewrite its
  // dialect.
  bool runs_as_written_;
  PodRequest result_;
};

}  // namespace

PodRequest decode_pod_request(const Json& pod) { return RequestDecoder(pod).decode(); }

}  // namespace kerf
