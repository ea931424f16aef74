#include "support/fault_simulation/simulated_store.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/json_output.h"
#include "base/text.h"
#include "k8s/objects/gpus_annotation.h"
#include "k8s/objects/object_kinds.h"

namespace kerf::test {

namespace {

constexpr const char* kReservations = "/apis/kerf.dev/v1alpha1/reservations";

const char* CollectionOf(const SimulatedStore::StoredPod& pod) {
  return pod.spec.is_reservation ? kReservations : "/api/v1/pods";
}

}  // namespace

std::string Parameter(const std::string& path, const std::string& name) {
  const std::size_t start = path.find(name + '=');
  if (start == std::string::npos) return "";
  const std::string rest = path.substr(start + name.size() + 1);
  return rest.substr(0, rest.find('&'));
}

void SimulatedStore::create_pod(const std::string& name, PodSpec spec) {
  remove_pod(name);
  pods_[name] = {std::move(spec), fmt::format("uid-{}", history_.size())};
  announce_pod(name, "ADDED");
  const StoredPod& pod = pods_.at(name);
  if (!pod.spec.by_claim) return;
  claims_[pod.uid] = {pod.spec};
  put_claim(pod.uid);
  if (!objects_[std::string(kDeviceClassesPath)].empty()) return;
  for (const auto& [node, stored] : nodes_) put_slice(node);
}

void SimulatedStore::remove_pod(const std::string& name) {
  if (!pods_.contains(name)) return;
  pods_.at(name).terminating = true;
  announce_pod(name, "DELETED");
  pods_.erase(name);
}

void SimulatedStore::announce_pod(const std::string& name, const char* type) {
  StoredPod& pod = pods_.at(name);
  pod.version = history_.size() + 2;
  const std::string object = pod_json(name);
  announce(CollectionOf(pod), type, object);
  if (!pod.node.empty() && !pod.spec.is_reservation) {
    const bool is_gone = type == std::string_view("DELETED");
    const std::string claim =
        pod.spec.by_claim && !is_gone ? objects_[std::string(kResourceClaimsPath)][pod.uid] : "";
    nodes_.at(pod.node).machine.send({object, claim, pod.spec.batch_cpu, is_gone}, now_);
  }
  if (pod.spec.gang.empty()) return;
  int bound = 0;
  int staying = 0;
  for (const auto& [other_name, other] : pods_) {
    if (other.spec.gang != pod.spec.gang || other.node.empty()) continue;
    ++bound;
    staying += other.terminating ? 0 : 1;
  }
  if (bound >= pod.spec.gang_size) started_gangs_.insert(pod.spec.gang);
  if (staying == 0) started_gangs_.erase(pod.spec.gang);
}

void SimulatedStore::put_object(const std::string& collection, const std::string& name,
                                const std::string& body) {
  const char* name_space = collection.starts_with("/apis/policy") ? "default" : "";
  announce(collection, "MODIFIED",
           objects_[collection][name] = fmt::format(
               R"({{"metadata":{{"name":"{}","namespace":"{}","resourceVersion":"{}"}},{}}})", name,
               name_space, history_.size() + 2, body));
}

void SimulatedStore::put_queue(const std::string& name, int guarantee, int limit) {
  limits_[name] = 1000 * limit;
  put_object(
      std::string(kQueuesPath), name,
      fmt::format(
          R"("spec":{{"guarantee":{{"nvidia.com/gpu":{}}},"limit":{{"nvidia.com/gpu":{}}}}})",
          guarantee, limit));
}

void SimulatedStore::set_budget(bool is_open) {
  budget_is_open_ = is_open;
  put_object(
      "/apis/policy/v1/poddisruptionbudgets", "budget",
      fmt::format(
          R"("spec":{{"selector":{{"matchLabels":{{"guarded":"true"}}}}}},"status":{{"disruptionsAllowed":{}}})",
          is_open ? 99 : 0));
}

void SimulatedStore::announce(const std::string& collection, const char* type,
                              const std::string& object) {
  history_.push_back({collection, fmt::format(R"({{"type":"{}","object":{}}})", type, object)});
}

std::string SimulatedStore::pod_json(const std::string& name) const {
  const StoredPod& pod = pods_.at(name);
  const std::string gpus =
      pod.spec.milli < 1000
          ? fmt::format(R"("kerf.dev/gpu-milli":{})", pod.spec.milli)
          : fmt::format(R"("nvidia.com/gpu{}":{})", pod.spec.by_model ? "-t4" : "", pod.spec.gpus);
  const PodSpec& spec = pod.spec;
  const std::string containers = fmt::format(
      R"("containers":[{{"name":"main","ports":[{{"hostPort":{}}}],"resources":{{"limits":{{"cpu":{},{}{}}}}}}}])",
      spec.host_port ? 80 : 0, spec.cores, spec.by_claim ? R"("memory":0)" : gpus,
      spec.batch_cpu > 0 ? fmt::format(R"(,"{}":{})", kBatchCpu, spec.batch_cpu) : "");
  const std::string metadata = fmt::format(
      R"("metadata":{{"namespace":"default","name":"{}","uid":"{}","resourceVersion":"{}",{})"
      R"("labels":{{"kerf.dev/queue":"{}","guarded":"{}"{}}},)"
      R"("annotations":{{"kerf.dev/gpus":{},"kerf.dev/admission":{}{}}}}})",
      name, pod.uid, pod.version, pod.terminating ? R"("deletionTimestamp":"soon",)" : "",
      spec.queue, spec.guarded,
      spec.gang.empty() ? "" : fmt::format(R"(,"kerf.dev/gang":"{}")", spec.gang),
      to_json_text(pod.annotation), to_json_text(pod.binding_record),
      spec.gang.empty() ? "" : fmt::format(R"(,"kerf.dev/gang-size":"{}")", spec.gang_size));
  if (!spec.is_reservation) {
    return fmt::format(
        R"({{{},"spec":{{"schedulerName":"kerf","priority":{},"nodeName":"{}",{},"resourceClaims":[{}]}}}})",
        metadata, spec.priority, pod.node, containers,
        spec.by_claim ? fmt::format(R"({{"name":"c","resourceClaimName":"{}"}})", pod.uid) : "");
  }
  return fmt::format(
      R"({{{},"spec":{{"owners":[{{"labelSelector":{{"matchLabels":{{"guarded":"true"}}}}}}],)"
      R"("template":{{"spec":{{{}}}}}}},"status":{{"phase":"{}","nodeName":"{}","gpus":{}}}}})",
      metadata, containers, pod.phase, pod.node, pod.annotation.empty() ? "null" : pod.annotation);
}

HttpResponse SimulatedStore::handle(const HttpRequest& request) {
  const std::string path = request.path.substr(0, request.path.find('?'));
  if (path.find("/leases") != std::string::npos) return use_lease(request);
  if (path.ends_with("/binding")) return bind(*document_.parse(request.body));
  if (path.ends_with("/eviction")) return evict(*document_.parse(request.body));
  if (request.method == "GET") return list(path, Parameter(request.path, "continue"));
  const std::vector<std::string> parts = split_list(path, '/');
  if (path.find("/resourceclaims/") != std::string::npos) {
    return patch_claim(parts[parts.size() - (path.ends_with("/status") ? 2 : 1)],
                       *document_.parse(request.body));
  }
  if (path.starts_with("/api/v1/nodes/")) {
    return patch_node(parts[parts.size() - 2], *document_.parse(request.body));
  }
  if (path.starts_with(kQueuesPath)) statuses_[parts[parts.size() - 2]] = request.body;
  if (path.find("/reservations/") == std::string::npos) return {200, "{}"};
  return patch_reservation(parts[parts.size() - 2], *document_.parse(request.body));
}

HttpResponse SimulatedStore::list(const std::string& collection, const std::string& token) {
  if (!token.empty()) return {200, pages_.at(token)};
  std::vector<std::string> items;
  for (const auto& [name, node] : nodes_) {
    if (collection == "/api/v1/nodes" && node.is_there) items.push_back(node_json(name));
  }
  for (const auto& [name, pod] : pods_) {
    if (collection == CollectionOf(pod)) items.push_back(pod_json(name));
  }
  for (const auto& [name, object] : objects_[collection]) items.push_back(object);
  const auto page = [this](auto first, auto last, const std::string& next) {
    return fmt::format(R"({{"metadata":{{"resourceVersion":"{}","continue":"{}"}},"items":[{}]}})",
                       history_.size() + 1, next, fmt::join(first, last, ","));
  };
  if (items.empty()) return {200, page(items.begin(), items.end(), "")};
  const auto middle = items.begin() + (std::ssize(items) / 2);
  const std::string next = std::to_string(pages_.size());
  pages_[next] = page(middle, items.end(), "");
  return {200, page(items.begin(), middle, next)};
}

bool SimulatedStore::is_deposed(const std::string& term) const {
  return fenced_ && std::stoi(term.substr(1)) < lease_transitions_;
}

void SimulatedStore::take_gpus(StoredPod& pod, const GpuGrants& grants) {
  pod.annotation = encode_gpus_annotation(grants);
  for (const auto& [container, own] : grants) {
    for (const GpuGrant& grant : own) pod.gpus.push_back(IndexOfGpu(grant.uuid));
  }
  if (std::ssize(pod.gpus) != pod.spec.gpus) violation_ = pod.uid + " has the wrong number of GPUs";
}

HttpResponse SimulatedStore::bind(const Json& binding) {
  const Json metadata = binding["metadata"];
  if (is_deposed(metadata["annotations"]["kerf.dev/term"].text())) return {422};
  const auto entry = pods_.find(metadata["name"].text());
  if (entry == pods_.end()) return {404};
  StoredPod& pod = entry->second;
  if (pod.uid != metadata["uid"].text() || !pod.node.empty()) return {409};
  pod.node = binding["target"]["name"].text();
  pod.binding_record = metadata["annotations"]["kerf.dev/admission"].text();
  if (pod.spec.by_claim) take_claimed_gpus(pod);
  take_gpus(pod, decode_gpus_annotation(metadata["annotations"]["kerf.dev/gpus"].text()));
  if (is_over_committed(pod.node, false)) {
    violation_ = fmt::format("{} over-commits {}", entry->first, pod.node);
  }
  if (limits_.contains(pod.spec.queue) &&
      use_of(pod.spec.queue, false) > limits_.at(pod.spec.queue)) {
    violation_ = fmt::format("{} passes the limit of {}", entry->first, pod.spec.queue);
  }
  ++binds_;
  announce_pod(entry->first, "MODIFIED");
  return {201, "{}"};
}

HttpResponse SimulatedStore::evict(const Json& eviction) {
  const auto entry = pods_.find(eviction["metadata"]["name"].text());
  if (entry == pods_.end()) return {404};
  StoredPod& pod = entry->second;
  if (pod.uid != eviction["deleteOptions"]["preconditions"]["uid"].text()) return {409};
  if (pod.spec.guarded && !budget_is_open_ && !pod.terminating) return {429};
  if (pod.node.empty()) violation_ = entry->first + " is evicted while it waits";
  evictions_ += std::exchange(pod.terminating, true) ? 0 : 1;
  announce_pod(entry->first, "MODIFIED");
  return {201, "{}"};
}

HttpResponse SimulatedStore::patch_reservation(const std::string& name, const Json& patch) {
  const auto entry = pods_.find(name);
  if (entry == pods_.end()) return {404};
  StoredPod& reservation = entry->second;
  if (patch["metadata"]["resourceVersion"].text() != std::to_string(reservation.version)) {
    return {409};
  }
  const Json status = patch["status"];
  if (status["nodeName"].exists()) {
    if (is_deposed(status["term"].text())) return {422};
    reservation.node = status["nodeName"].text();
    take_gpus(reservation, decode_gpu_grants(status["gpus"]));
  }
  reservation.phase = status["phase"].text();
  announce_pod(name, "MODIFIED");
  return {200, "{}"};
}

int SimulatedStore::use_of(const std::string& queue, bool with_reservations) const {
  int milli = 0;
  for (const auto& [name, pod] : pods_) {
    if (pod.spec.queue != queue || !pod.holds_room() ||
        (pod.spec.is_reservation && !with_reservations)) {
      continue;
    }
    milli += pod.spec.gpus * pod.spec.milli;
  }
  return milli;
}

bool SimulatedStore::is_over_committed(const std::string& node, bool with_reservations) const {
  const Free left = free_on(node, with_reservations);
  return left.cores < 0 || left.ports < 0 || std::ranges::min(left.milli) < 0;
}

std::string SimulatedStore::status_of_queue(const std::string& name) const {
  return statuses_.contains(name) ? statuses_.at(name) : "";
}

HttpResponse SimulatedStore::use_lease(const HttpRequest& request) {
  if (request.method != "GET") {
    const Json lease = *document_.parse(request.body);
    const std::string expected = lease_version_ > 0 ? std::to_string(lease_version_) : "";
    if (lease["metadata"]["resourceVersion"].text() != expected) return {409};
    lease_holder_ = lease["spec"]["holderIdentity"].text();
    lease_transitions_ = std::stoi(lease["spec"]["leaseTransitions"].text());
    ++lease_version_;
  }
  if (lease_version_ == 0) return {404};
  return {
      200,
      fmt::format(
          R"({{"metadata":{{"resourceVersion":"{}"}},)"
          R"("spec":{{"holderIdentity":"{}","leaseDurationSeconds":15,"leaseTransitions":{}}}}})",
          lease_version_, lease_holder_, lease_transitions_)};
}

SimulatedStore::Free SimulatedStore::free_on(const std::string& node,
                                             bool with_reservations) const {
  Free left;
  for (const auto& [name, pod] : pods_) {
    if (pod.node != node || !pod.holds_room() || (pod.spec.is_reservation && !with_reservations)) {
      continue;
    }
    left.cores -= pod.spec.cores;
    left.ports -= pod.spec.host_port ? 1 : 0;
    for (const int gpu : pod.gpus) left.milli.at(static_cast<std::size_t>(gpu)) -= pod.spec.milli;
  }
  return left;
}

std::optional<std::string> SimulatedStore::placeable_pod() const {
  for (const auto& [node, stored] : nodes_) {
    const Free left = free_on(node);
    for (const auto& entry : pods_) {
      const PodSpec& spec = entry.second.spec;
      const auto gpus =
          std::ranges::count_if(left.milli, [&](int milli) { return milli >= spec.milli; });
      if (stored.is_there && entry.second.node.empty() && spec.cores <= left.cores &&
          gpus >= spec.gpus && (!spec.host_port || left.ports > 0)) {
        return entry.first;
      }
    }
  }
  return std::nullopt;
}

}  // namespace kerf::test
