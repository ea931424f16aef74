#include "support/fault_simulation/simulated_store.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "k8s/objects/gpus_annotation.h"
#include "k8s/objects/object_kinds.h"
#include "support/fault_simulation/pod_json.h"

namespace kerf::test {

namespace {

constexpr const char* kReservationCollection = "/apis/kerf.dev/v1alpha1/reservations";
constexpr const char* kBudgetCollection = "/apis/policy/v1/poddisruptionbudgets";

const char* CollectionOf(const StoredPod& pod) {
  return pod.spec.is_reservation ? kReservationCollection : "/api/v1/pods";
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
  StoredPod& pod =
      cluster_.pods[name] = {std::move(spec), fmt::format("uid-{}", history_.size()), now_};
  if (pod.spec.is_foreign) {
    pod.node = pod.spec.only_node;
    pod.bound_at = now_;
    cluster_.nodes.at(pod.node).disturbed_at = domains_changed_at_ = now_;
  }
  announce_pod(name, "ADDED");
  if (!pod.spec.by_claim) return;
  claims_[pod.uid] = {pod.spec};
  put_claim(pod.uid);
  if (!objects_[std::string(kDeviceClassesPath)].empty()) return;
  for (const auto& [node, stored] : cluster_.nodes) put_slice(node);
}

void SimulatedStore::remove_pod(const std::string& name) {
  if (!cluster_.pods.contains(name)) return;
  cluster_.pods.at(name).terminating = true;
  announce_pod(name, "DELETED");
  const bool was_guarded = cluster_.pods.extract(name).mapped().spec.guarded;
  pod_left_at_ = now_;
  if (was_guarded && budget_ != kAnyNumber) announce_budget();
}

void SimulatedStore::announce_pod(const std::string& name, const char* type) {
  StoredPod& pod = cluster_.pods.at(name);
  pod.version = history_.size() + 2;
  const std::string object = PodJson(name, pod);
  announce(CollectionOf(pod), type, object);
  if (!pod.node.empty() && !pod.spec.is_reservation) {
    const bool is_gone = type == std::string_view("DELETED");
    const std::string claim =
        pod.spec.by_claim && !is_gone ? objects_[std::string(kResourceClaimsPath)][pod.uid] : "";
    machines_.at(pod.node).node.send(
        {object, claim, pod.spec.batch_cpu, is_gone, pod.spec.is_foreign, pod.gpus}, now_);
  }
  if (pod.spec.gang.empty()) return;
  int bound = 0;
  int staying = 0;
  for (const auto& [other_name, other] : cluster_.pods) {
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

void SimulatedStore::set_budget(int at_a_time) {
  budget_ = at_a_time;
  announce_budget();
}

int SimulatedStore::disruptions_allowed() const {
  int allowed = budget_;
  for (const auto& [name, pod] : cluster_.pods) {
    allowed -= pod.spec.guarded && pod.terminating ? 1 : 0;
  }
  return std::max(allowed, 0);
}

void SimulatedStore::announce_budget() {
  put_object(
      kBudgetCollection, "budget",
      fmt::format(
          R"("spec":{{"selector":{{"matchLabels":{{"guarded":"true"}}}}}},"status":{{"disruptionsAllowed":{}}})",
          disruptions_allowed()));
}

void SimulatedStore::record(Record::Kind kind, const std::string& name) {
  const StoredPod& pod = cluster_.pods.at(name);
  const std::string& gang = pod.spec.gang;
  const auto is_a_running_member = [&](const auto& other) {
    return other.second.spec.gang == gang && (other.first == name || other.second.runs());
  };
  const bool is_incomplete =
      !gang.empty() &&
      (!started_gangs_.contains(gang) ||
       std::ranges::count_if(cluster_.pods, is_a_running_member) < pod.spec.gang_size);
  records_.push_back({kind, now_, name, pod, is_incomplete});
}

void SimulatedStore::announce(const std::string& collection, const char* type,
                              const std::string& object) {
  history_.push_back({collection, fmt::format(R"({{"type":"{}","object":{}}})", type, object)});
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
  if (path.find("/pods/") != std::string::npos) {
    return patch_pod(parts[parts.size() - 2], *document_.parse(request.body));
  }
  if (path.starts_with(kQueuesPath)) statuses_[parts[parts.size() - 2]] = request.body;
  if (path.find("/reservations/") == std::string::npos) return {200, "{}"};
  return patch_reservation(parts[parts.size() - 2], *document_.parse(request.body));
}

HttpResponse SimulatedStore::list(const std::string& collection, const std::string& token) {
  if (!token.empty()) return {200, pages_.at(token)};
  std::vector<std::string> items;
  for (const auto& [name, node] : cluster_.nodes) {
    if (collection == "/api/v1/nodes" && node.is_there) items.push_back(node_json(name));
  }
  for (const auto& [name, pod] : cluster_.pods) {
    if (collection == CollectionOf(pod)) items.push_back(PodJson(name, pod));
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
    for (const GpuGrant& grant : own) {
      pod.gpus.push_back(IndexOfGpu(std::string(parent_uuid(grant.uuid))));
      const std::optional<PlacementId> placement = PlacementId::parse(grant.uuid);
      if (placement) pod.eighths = EighthsOf(pod.spec.milli, placement->start);
      if (placement.has_value() != pod.spec.in_instance) {
        violation_ = pod.uid + " has the wrong isolation";
      }
    }
  }
  if (std::ssize(pod.gpus) != pod.spec.gpus) violation_ = pod.uid + " has the wrong number of GPUs";
}

HttpResponse SimulatedStore::bind(const Json& binding) {
  const Json metadata = binding["metadata"];
  if (is_deposed(metadata["annotations"]["kerf.dev/term"].text())) return {422};
  const auto entry = cluster_.pods.find(metadata["name"].text());
  if (entry == cluster_.pods.end()) return {404};
  StoredPod& pod = entry->second;
  if (pod.uid != metadata["uid"].text() || !pod.node.empty()) return {409};
  pod.node = binding["target"]["name"].text();
  pod.bound_at = now_;
  first_bound_at_.try_emplace(pod.spec.gang, now_);
  pod.binding_record = metadata["annotations"]["kerf.dev/admission"].text();
  if (pod.spec.by_claim) take_claimed_gpus(pod);
  take_gpus(pod, decode_gpus_annotation(metadata["annotations"]["kerf.dev/gpus"].text()));
  for (const int gpu : pod.gpus) {
    pod.has_lost_a_gpu |=
        cluster_.nodes.at(pod.node).gpus.at(static_cast<std::size_t>(gpu)) == GpuHealth::kVanished;
  }
  check_bind(entry->first, pod);
  ++binds_;
  record(Record::Kind::kBound, entry->first);
  announce_pod(entry->first, "MODIFIED");
  return {201, "{}"};
}

HttpResponse SimulatedStore::evict(const Json& eviction) {
  const auto entry = cluster_.pods.find(eviction["metadata"]["name"].text());
  if (entry == cluster_.pods.end()) return {404};
  StoredPod& pod = entry->second;
  if (pod.uid != eviction["deleteOptions"]["preconditions"]["uid"].text()) return {409};
  if (pod.node.empty()) violation_ = entry->first + " is evicted while it waits";
  if (pod.terminating) return {201, "{}"};
  if (!terminate(entry->first, Record::Kind::kEvicted)) return {429};
  check_notice(entry->first, pod);
  ++evictions_;
  return {201, "{}"};
}

bool SimulatedStore::evict_for_migration(const std::string& name) {
  return terminate(name, Record::Kind::kMigrated);
}

bool SimulatedStore::terminate(const std::string& name, Record::Kind kind) {
  StoredPod& pod = cluster_.pods.at(name);
  if (pod.spec.guarded && disruptions_allowed() == 0) return false;
  record(kind, name);
  pod.terminating = true;
  pod_left_at_ = pod.terminating_since = now_;
  announce_pod(name, "MODIFIED");
  if (pod.spec.guarded && budget_ != kAnyNumber) announce_budget();
  return true;
}

// The nomination is all that a later leader needs of a pod's status, so only that is announced.
HttpResponse SimulatedStore::patch_pod(const std::string& name, const Json& patch) {
  const auto entry = cluster_.pods.find(name);
  if (entry == cluster_.pods.end()) return {404};
  StoredPod& pod = entry->second;
  const Json version = patch["metadata"]["resourceVersion"];
  if (version.exists() && version.text() != std::to_string(pod.version)) return {409};
  if (patch["metadata"]["annotations"].exists()) {
    take_warning(name, patch["metadata"]["annotations"]);
  }
  const Json status = patch["status"];
  for (const Json& condition : status["conditions"].items()) {
    pod.why_waiting = condition["message"].text();
  }
  if (status["nominatedNodeName"].exists()) {
    pod.nominated_node = status["nominatedNodeName"].text();
    announce_pod(name, "MODIFIED");
  }
  return {200, "{}"};
}

HttpResponse SimulatedStore::patch_reservation(const std::string& name, const Json& patch) {
  const auto entry = cluster_.pods.find(name);
  if (entry == cluster_.pods.end()) return {404};
  StoredPod& reservation = entry->second;
  if (patch["metadata"]["resourceVersion"].text() != std::to_string(reservation.version)) {
    return {409};
  }
  const Json status = patch["status"];
  const bool waited = reservation.waits();
  const bool held_room = reservation.holds_room();
  if (status["nodeName"].exists()) {
    if (is_deposed(status["term"].text())) return {422};
    reservation.node = status["nodeName"].text();
    take_gpus(reservation, decode_gpu_grants(status["gpus"]));
  }
  reservation.phase = status["phase"].text();
  reservation.why_waiting = status["conditions"].items().at(0)["message"].text();
  if (waited && reservation.phase != "Pending") {
    record(reservation.holds_room() ? Record::Kind::kBound : Record::Kind::kEnded, name);
  }
  if (held_room && !reservation.holds_room()) record(Record::Kind::kEnded, name);
  announce_pod(name, "MODIFIED");
  return {200, "{}"};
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

}  // namespace kerf::test
