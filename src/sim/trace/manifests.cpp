#include "sim/trace/manifests.h"

#include <algorithm>
#include <map>
#include <set>

#include <absl/strings/ascii.h>

#include "base/text.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/objects/node_codec.h"
#include "k8s/objects/object_kinds.h"
#include "k8s/objects/pod_codec.h"
#include "k8s/objects/reservation_codec.h"
#include "k8s/objects/scheduling_policy_codec.h"
#include "k8s/workloads/workload_files.h"
#include "model/limits.h"

namespace kerf {
namespace {

// Whether `kind` is in CamelCase. This keeps "pod" or "POD" from being skipped as an unknown kind.
bool is_spelt_as_a_kind(const std::string& kind) {
  return std::ranges::all_of(kind, absl::ascii_isalnum) &&
         std::ranges::any_of(kind, absl::ascii_islower) &&
         absl::ascii_isupper(static_cast<unsigned char>(kind.front()));
}

// The items of a PodList or NodeList do not repeat their kind.
Result<> collect(const DocumentFile& file, const Json& value, std::string kind,
                 std::vector<KindAndObject>& objects) {
  if (value.is_list()) {
    for (const Json& item : value.items()) KERF_TRY(collect(file, item, kind, objects));
    return {};
  }
  if (value["kind"].exists()) kind = value["kind"].text();
  if (kind.empty()) {
    value["kind"].reject("is missing. Is this a Kubernetes manifest, and all of it?");
  }
  if (!is_spelt_as_a_kind(kind)) {
    value["kind"].reject(fmt::format("is {}, not a kind such as Pod or Node.", in_quotes(kind)));
  }
  KERF_TRY(file.check(value));
  if (!kind.ends_with("List")) {
    objects.push_back({kind, value});
    return {};
  }
  kind.resize(kind.size() - 4);
  return value["items"].exists() ? collect(file, value["items"], kind, objects) : Result<>();
}

class NameChecker {
 public:
  NameChecker(const DocumentFile& file, std::size_t limit) : file_(&file), limit_(limit) {}

  void check(const Json& object, const std::string& name_space) {
    const Json name = object["metadata"]["name"];
    const auto [first, is_new] = seen_.emplace(namespaced_name(name_space, name.text()), name);
    if (name.text().empty()) {
      name.reject("is missing.");
    } else if (name.text().size() > kMaxNameBytes) {
      name.reject(fmt::format("is over the limit of {} bytes.", kMaxNameBytes));
    } else if (!is_new) {
      name.reject(
          fmt::format("is a duplicate: line {} has it too.", file_->line_of(first->second)));
    } else if (seen_.size() > limit_) {
      object.reject(fmt::format("is one too many: the limit is {}.", limit_));
    }
  }

 private:
  const DocumentFile* file_;
  std::size_t limit_;
  std::map<std::string, Json> seen_;
};

// Adds an object other than a Node or Pod to `extras`. Returns whether Kerf reads its kind.
Result<bool> read_other(const DocumentFile& file, const std::string& kind, const Json& object,
                        InputExtras& extras) {
  const std::string version = object["apiVersion"].text();
  const bool is_own = version.starts_with("kerf.dev/");
  if (kind == "Reservation" && is_own) {
    PodObject reservation = decode_reservation(object);
    if (!reservation.finished) extras.reservations.push_back(std::move(reservation.pod));
  } else if (const ObjectKind* known = find_object_kind(kind, version)) {
    extras.objects.push_back(known->decode(object));
    if (const std::string warning = known->warning(object); !warning.empty()) {
      extras.warnings.push_back(fmt::format("{}: {} {}: {}", file.name(), kind,
                                            in_quotes(object["metadata"]["name"].text()), warning));
    }
    if (const auto* queue = std::get_if<Queue>(&extras.objects.back());
        queue != nullptr && !queue->problem.empty()) {
      return bad_input("{}:{}: {} {}: {}", file.name(), file.line_of(object), kind,
                       in_quotes(queue->name), queue->problem);
    }
    if (auto* claim = std::get_if<ResourceClaim>(&extras.objects.back())) {
      if (!claim->problem.empty()) {
        return bad_input("{}:{}: {} {}: {}", file.name(), file.line_of(object), kind,
                         in_quotes(claim->name), claim->problem);
      }
      // Every pod is a new arrival, so the claim's allocation is dropped.
      *claim = {.name = claim->name, .spec = claim->spec};
    }
  } else {
    return WorkloadKinds::built_in().find(version, kind) != nullptr;
  }
  KERF_TRY(file.check(object, kind + ' ' + in_quotes(object["metadata"]["name"].text())));
  return true;
}

struct Manifests {
  DocumentFile file;
  std::map<std::string, std::vector<Json>> objects;  // By kind.
};

// Parses a file, and puts every object other than Nodes and Pods into `extras`.
Result<Manifests> read_manifests(std::string_view name, std::string_view text,
                                 InputExtras& extras) {
  Manifests manifests{KERF_TRY(DocumentFile::parse(text, std::string(name)))};
  for (const auto& [kind, object] : KERF_TRY(objects_in(manifests.file))) {
    manifests.objects[kind].push_back(object);
  }
  for (const auto& [kind, list] : manifests.objects) {
    if (kind == "Pod" || kind == "Node") continue;
    NameChecker names(manifests.file, kMaxPods);
    std::size_t left_out = 0;
    for (const Json& object : list) {
      const std::string version = object["apiVersion"].text();
      if (version.starts_with("kerf.dev/") || version.starts_with("resource.k8s.io/")) {
        names.check(object, namespace_of(object));
      }
      left_out += KERF_TRY(read_other(manifests.file, kind, object, extras)) ? 0 : 1;
    }
    if (left_out == 0) continue;
    extras.warnings.push_back(
        fmt::format("{}: left out {} of kind {}, which Kerf does not read{}.", name,
                    count_of(left_out, "object"), in_quotes(kind),
                    kind == "Queue" || kind == "Reservation" ? " outside kerf.dev/v1alpha1" : ""));
  }
  return manifests;
}

// Gives the file's owners to `tracker`, and adds to `pods` those of each workload of which the file
// has nothing but the object itself.
Result<> read_workloads(const Manifests& manifests, WorkloadTracker& tracker,
                        std::vector<PodObject>& pods) {
  std::set<std::pair<std::string, std::string>> with_dependents;
  std::vector<std::pair<const WorkloadKind*, Json>> workloads;
  for (const auto& [kind, objects] : manifests.objects) {
    for (const Json& object : objects) {
      const OwnerRef controller = decode_controller(object);
      with_dependents.emplace(controller.kind,
                              namespaced_name(namespace_of(object), controller.name));
      const WorkloadKind* known = tracker.kinds().find(object["apiVersion"].text(), kind);
      if (known == nullptr) continue;
      tracker.put_owner(decode_owner(*known, object));
      if (controller.kind.empty() && known->read && !known->runs_many) {
        workloads.emplace_back(known, object);
      }
    }
  }
  JsonDocument document;
  for (const auto& [kind, object] : workloads) {
    if (with_dependents.contains({kind->kind, namespaced_name_of(object)})) continue;
    for (const auto& [text, source] : pods_made_by(*kind, object, name_of(object))) {
      const Json pod = document.parse(text).value();
      pods.push_back(decode_pod(pod));
      if (const auto problem = pod.take_problem()) source.reject("is faulty: " + problem->message);
    }
    if (pods.size() > kMaxPods) object.reject(fmt::format("makes over {} pods in all.", kMaxPods));
    KERF_TRY(manifests.file.check(object, kind->kind + ' ' + in_quotes(name_of(object))));
  }
  return {};
}

// Renames the pods that a reservation lists as its owners to "namespace/name".
void add_namespace_to_owners(Pod& reservation) {
  PodConstraints constraints = *reservation.constraints;
  SchedulingPolicy scheduling = *constraints.scheduling;
  for (ReservationOwner& owner : scheduling.reservation->owners) {
    if (!owner.pod.empty()) owner.pod = namespaced_name(constraints.name_space, owner.pod);
  }
  constraints.scheduling = Shared(std::move(scheduling));
  reservation.constraints = Shared(std::move(constraints));
}

}  // namespace

Result<std::vector<KindAndObject>> objects_in(const DocumentFile& file) {
  std::vector<KindAndObject> objects;
  for (const Json& document : file.documents()) KERF_TRY(collect(file, document, "", objects));
  return objects;
}

Result<> parse_other_manifests(std::string_view file, std::string_view text, InputExtras& extras) {
  KERF_TRY(read_manifests(file, text, extras));
  return {};
}

Result<std::vector<Node>> parse_node_manifests(std::string_view file, std::string_view text,
                                               InputExtras& extras) {
  auto [manifests, objects] = KERF_TRY(read_manifests(file, text, extras));
  NameChecker names(manifests, kMaxNodes);
  std::vector<Node> nodes;
  for (const Json& object : objects["Node"]) {
    names.check(object, "");
    const Json allocatable = object["status"]["allocatable"];
    if (!allocatable.exists() && !object["status"]["capacity"].exists()) {
      allocatable.reject("is missing. Is the file cut off?");
    }
    nodes.push_back(decode_node(object));
    KERF_TRY(manifests.check(object, "Node " + in_quotes(nodes.back().name)));
  }
  return nodes;
}

Result<std::vector<Pod>> parse_pod_manifests(std::string_view file, std::string_view text,
                                             InputExtras& extras) {
  Manifests manifests = KERF_TRY(read_manifests(file, text, extras));
  NameChecker names(manifests.file, kMaxPods);
  std::vector<PodObject> decoded;
  for (const Json& object : manifests.objects["Pod"]) {
    const PodObject& pod = decoded.emplace_back(decode_pod(object));
    names.check(object, pod.name_space());
    const Json containers = object["spec"]["containers"];
    if (containers.items().empty()) containers.reject("is missing or empty. Is the file cut off?");
    KERF_TRY(manifests.file.check(object, "Pod " + in_quotes(pod.pod.name)));
  }
  WorkloadTracker workloads;
  KERF_TRY(read_workloads(manifests, workloads, decoded));
  resolve_workloads(workloads, decoded, extras.objects);

  std::vector<Pod> pods;
  std::vector<std::string> namespaces;
  for (PodObject& pod : decoded) {
    if (pod.finished) continue;
    namespaces.push_back(pod.name_space());
    pod.pod.constraints = with_synthetic_claims(pod.pod.constraints);
    pods.push_back(std::move(pod.pod));
  }
  if (const std::size_t finished = decoded.size() - pods.size(); finished > 0) {
    extras.warnings.push_back(
        fmt::format("{}: left out {}.", file, count_of(finished, "finished pod")));
  }
  if (std::set(namespaces.begin(), namespaces.end()).size() > 1) {
    for (std::size_t i = 0; i < pods.size(); ++i) {
      pods[i].name = namespaced_name(namespaces[i], pods[i].name);
    }
    std::ranges::for_each(extras.reservations, add_namespace_to_owners);
  }
  return pods;
}

}  // namespace kerf
