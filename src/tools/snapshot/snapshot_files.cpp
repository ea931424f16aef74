#include "tools/snapshot/snapshot_files.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <variant>
#include <vector>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "base/file.h"
#include "base/text.h"
#include "k8s/fields/names.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/fields/timestamp.h"
#include "k8s/objects/kai_gpu_groups.h"
#include "k8s/objects/node_codec.h"
#include "k8s/objects/object_kinds.h"
#include "k8s/objects/reservation_codec.h"
#include "k8s/workloads/workload_files.h"
#include "sim/trace/manifests.h"
#include "tools/snapshot/formats.h"

namespace kerf {
namespace {

bool is_a_reservation(const KindAndObject& one) {
  return one.kind == "Reservation" && one.object["apiVersion"].text().starts_with("kerf.dev/");
}

void add_pod(PodObject pod, Snapshot& snapshot) {
  snapshot.taken_at = std::max({snapshot.taken_at, pod.pod.created, pod.bound_at});
  if (pod.finished || pod.scheduler_name == names::kStandInScheduler) return;
  if (!pod.node_name.empty()) {
    snapshot.running.push_back(pod.as_bound_pod());
  } else if (!pod.pod.constraints->terminating) {
    if (pod.gated) pod.pod.hold = hold_for_scheduling_gates();
    const auto lacks_its_claim = [](const ResourceClaimUse& use) { return use.claim.empty(); };
    if (std::ranges::any_of(pod.pod.constraints->resource_claims, lacks_its_claim)) {
      pod.pod.constraints = with_synthetic_claims(pod.pod.constraints);
    }
    snapshot.waiting.push_back(std::move(pod.pod));
  }
}

// Collects a file's objects into a snapshot. Pods come last, because what they are depends on their
// owners, and which GPU a pod of KAI's holds depends on KAI's other pods.
class SnapshotBuilder {
 public:
  explicit SnapshotBuilder(Snapshot& snapshot) : snapshot_(&snapshot) {}

  WorkloadTracker& workloads() { return workloads_; }
  void add(PodObject pod) { pods_.push_back(std::move(pod)); }

  // Returns false if Kerf does not read the object's kind.
  bool add(const KindAndObject& one) {
    const auto& [kind, object] = one;
    const std::string version = object["apiVersion"].text();
    if (kind == "Node") {
      snapshot_->nodes.push_back(decode_live_node(object));
    } else if (kind == "Pod" || is_a_reservation(one)) {
      add(kind == "Pod" ? decode_pod(object) : decode_reservation(object));
    } else if (kind == "PriorityClass") {
      workloads_.put_priority_class(
          snapshot_->priority_classes.emplace_back(decode_priority_class(object)));
    } else if (const ObjectKind* known = find_object_kind(kind, version)) {
      snapshot_->objects.push_back(known->decode(object));
    } else if (const WorkloadKind* owner = workloads_.kinds().find(version, kind)) {
      workloads_.put_owner(decode_owner(*owner, object));
    } else {
      return false;
    }
    return true;
  }

  void finish() && {
    resolve_workloads(workloads_, pods_, snapshot_->objects);
    KaiGpuGroups kai_groups;
    std::vector<std::string> kai_pods;
    for (PodObject& pod : pods_) {
      if (KaiGpuGroups::concerns(pod) && !pod.finished) {
        snapshot_->taken_at = std::max(snapshot_->taken_at, pod.bound_at);
        kai_groups.put(kai_pods.emplace_back(pod.full_name()), pod);
      } else {
        add_pod(std::move(pod), *snapshot_);
      }
    }
    for (const std::string& name : kai_pods) {
      snapshot_->running.push_back(kai_groups.bound_pod_of(name));
    }
  }

 private:
  Snapshot* snapshot_;
  WorkloadTracker workloads_;
  std::vector<PodObject> pods_;
};

// Calls add(object) for each object in the file. `add` returns false for a kind that it does not
// read, and each such kind gets one warning.
template <typename Add>
Result<> for_each_object(const DocumentFile& file, Warnings& warnings, Add add) {
  std::map<std::string, std::size_t> ignored_by_kind;
  std::set<std::string> seen;
  for (const KindAndObject& one : KERF_TRY(objects_in(file))) {
    const Json name = one.object["metadata"]["name"];
    const std::string subject = one.kind + ' ' + in_quotes(name.text());
    if (name.text().empty() && !one.object["metadata"]["generateName"].exists()) {
      name.reject("is missing.");
    }
    const std::string key = fmt::format("{} {} {}", one.object["apiVersion"].text(), one.kind,
                                        namespaced_name_of(one.object));
    if (name.exists() && !seen.insert(key).second) name.reject("is a duplicate.");
    KERF_TRY(file.check(one.object, subject));
    if (!add(one)) ++ignored_by_kind[one.kind];
    const ObjectKind* kind = find_object_kind(one.kind, one.object["apiVersion"].text());
    if (const std::string warning = kind != nullptr ? kind->warning(one.object) : "";
        !warning.empty()) {
      warnings.push_back(fmt::format("{}: {}: {}", file.name(), subject, warning));
    }
    KERF_TRY(file.check(one.object, subject));
  }
  for (const auto& [kind, count] : ignored_by_kind) {
    warnings.push_back(fmt::format("{}: left out {} of kind {}, which Kerf does not read.",
                                   file.name(), count_of(count, "object"), in_quotes(kind)));
  }
  return {};
}

// Completes new objects as the API server, the workload controllers and Kerf's webhook would.
//
// It edits them as nlohmann::json, which keeps its keys in a tree. A manifest may have very many
// keys, and parsing those into a JsonValue would take quadratic time.
class Submission {
 public:
  Submission(const Snapshot& cluster, std::string name_space)
      : cluster_(&cluster), name_space_(std::move(name_space)) {
    for (const PriorityClass& one : cluster.priority_classes) {
      builder_.workloads().put_priority_class(one);
    }
  }

  // Returns false if Kerf does not read the object's kind.
  bool add(const KindAndObject& one) {
    const auto& [kind, object] = one;
    if (kind == "Node") {
      added_.nodes.push_back(decode_node(object));
      if (!object["status"].exists()) {
        object["status"].reject("is missing, so the node has no size.");
      }
    } else if (kind == "Pod") {
      add_pod_from(object, object, name_of(object));
    } else if (const WorkloadKind* owner = find_workload_kind(one)) {
      add_workload(*owner, object);
    } else {
      nlohmann::json created = nlohmann::json::parse(object.dump());
      if (is_a_reservation(one) || kind == "ResourceClaim") created.erase("status");
      set_metadata(created["metadata"], object, name_of(object), is_a_reservation(one));
      return decode_created(created, object,
                            [&](const Json& json) { return builder_.add({kind, json}); });
    }
    return true;
  }

  Snapshot take() && {
    std::move(builder_).finish();
    for (Pod& pod : added_.waiting) pod.created = cluster_->taken_at;
    return std::move(added_);
  }

 private:
  static std::string name_of(const Json& object) {
    const Json metadata = object["metadata"];
    return metadata["name"].exists() ? metadata["name"].text()
                                     : metadata["generateName"].text() + "new";
  }

  // People leave out the apiVersion of Kubernetes' own kinds.
  static const WorkloadKind* find_workload_kind(const KindAndObject& one) {
    const WorkloadKinds& kinds = WorkloadKinds::built_in();
    const Json version = one.object["apiVersion"];
    if (version.exists()) return kinds.find(version.text(), one.kind);
    return kinds.find(one.kind.ends_with("Job") ? "batch/v1" : "apps/v1", one.kind);
  }

  void add_workload(const WorkloadKind& kind, const Json& object) {
    const std::vector<MadePod> pods = pods_made_by(kind, object, name_of(object));
    if (pods.empty()) return;
    Owner owner = decode_owner(kind, object);
    owner.ref.name = name_of(object);
    if (!object["metadata"]["namespace"].exists()) owner.name_space = name_space_;
    if (!owner.settings.problem.empty()) object.reject("is faulty. " + owner.settings.problem);
    builder_.workloads().put_owner(std::move(owner));
    JsonDocument document;
    for (const auto& [text, source] : pods) {
      const Json pod = document.parse(text).value();
      add_pod_from(object, pod, name_of(pod));
      if (const auto problem = pod.take_problem()) source.reject("is faulty: " + problem->message);
    }
  }

  void set_metadata(nlohmann::json& metadata, const Json& object, const std::string& name,
                    bool needs_uid) const {
    const Json own = object["metadata"]["namespace"];
    const std::string name_space = own.exists() ? own.text() : name_space_;
    metadata["name"] = name;
    metadata["namespace"] = name_space;
    metadata["creationTimestamp"] = format_timestamp(cluster_->taken_at);
    if (needs_uid) metadata["uid"] = "new:" + namespaced_name(name_space, name);
    metadata.erase("deletionTimestamp");
  }

  // Calls read() on `created`, and reports any problem at `object`, the manifest that it came from.
  template <typename Read>
  bool decode_created(const nlohmann::json& created, const Json& object, Read read) {
    const std::string text = created.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
    const Json json = scratch_.parse(text).value();
    const bool result = read(json);
    if (const auto problem = json.take_problem()) object.reject("is faulty: " + problem->message);
    return result;
  }

  void set_priority(nlohmann::json& spec, const Json& name) const {
    bool is_known = !name.exists();
    for (const Snapshot* source : {cluster_, &added_}) {
      for (const PriorityClass& one : source->priority_classes) {
        if (name.exists() ? one.name != name.text() : !one.is_default) continue;
        is_known = true;
        spec["priority"] = one.value;
        if (!one.preempts) spec["preemptionPolicy"] = "Never";
      }
    }
    if (!is_known) {
      name.reject(fmt::format("is {}, but there is no such class.", in_quotes(name.text())));
    }
  }

  // `object` is the manifest that the pod comes from.
  void add_pod_from(const Json& object, const Json& pod_template, const std::string& name) {
    const Json containers = pod_template["spec"]["containers"];
    if (containers.items().empty()) {
      containers.reject("is missing or empty. Is the file cut off?");
      return;
    }
    if (pod_template["metadata"].exists() && !pod_template["metadata"].is_object()) {
      pod_template["metadata"].reject("should be a map.");
      return;
    }
    nlohmann::json pod = nlohmann::json::parse(pod_template.dump());
    pod.erase("status");
    pod["spec"].erase("nodeName");
    pod["spec"]["schedulerName"] = names::kScheduler;
    if (!pod_template["spec"]["priority"].exists()) {
      set_priority(pod["spec"], pod_template["spec"]["priorityClassName"]);
    }
    set_metadata(pod["metadata"], object, name, true);
    decode_created(pod, object, [this](const Json& json) {
      builder_.add(with_webhook_defaults(decode_pod(json)));
      return true;
    });
  }

  static PodObject with_webhook_defaults(PodObject pod) {
    std::vector<Toleration>& tolerations = pod.pod.request.tolerations;
    const Toleration gpu_toleration{std::string(whole_gpu_resource(pod.pod.request.pool.vendor())),
                                    std::nullopt, "NoSchedule"};
    if (!pod.gpu_containers.empty() && std::ranges::count(tolerations, gpu_toleration) == 0) {
      tolerations.insert(std::ranges::lower_bound(tolerations, gpu_toleration), gpu_toleration);
    }
    return pod;
  }

  const Snapshot* cluster_;
  std::string name_space_;
  Snapshot added_;
  SnapshotBuilder builder_{added_};
  JsonDocument scratch_;
};

}  // namespace

Result<Snapshot> read_snapshot(const std::string& path, Warnings& warnings) {
  const std::string text = KERF_TRY(read_text_file(path));
  Snapshot snapshot{.settings = {.node_order = NodeOrder::kByName}};
  {
    // DocumentFile parses several times more slowly, so it is used only if this attempt fails: for
    // YAML and other forms, and for error messages with line numbers.
    JsonDocument document;
    if (const auto root = document.parse(text); root && is_a_snapshot(*root)) {
      snapshot = decode_snapshot(*root);
      if (!root->take_problem()) return snapshot;
    }
  }
  const DocumentFile file = KERF_TRY(DocumentFile::parse(text, path));
  if (!file.documents().empty() && is_a_snapshot(file.documents().front())) {
    snapshot = decode_snapshot(file.documents().front());
    KERF_TRY(file.check(file.documents().front()));
    if (file.documents().size() > 1) {
      return bad_input("{}:1: there is more after the snapshot.", path);
    }
    return snapshot;
  }
  SnapshotBuilder builder(snapshot);
  KERF_TRY(
      for_each_object(file, warnings, [&](const KindAndObject& one) { return builder.add(one); }));
  std::move(builder).finish();
  if (snapshot.nodes.empty()) {
    return bad_input("{}:1: the file is not a snapshot, and has no Nodes.", path);
  }
  return snapshot;
}

Result<Snapshot> read_submission(const std::string& path, const Snapshot& cluster,
                                 const std::string& name_space, Warnings& warnings) {
  const std::string text = KERF_TRY(read_text_file(path));
  const DocumentFile file = KERF_TRY(DocumentFile::parse(text, path));
  if (file.documents().empty()) return bad_input("{}:1: the file has no objects.", path);
  Submission submission(cluster, name_space);
  KERF_TRY(for_each_object(file, warnings, std::bind_front(&Submission::add, &submission)));
  Snapshot added = std::move(submission).take();
  for (const ClusterObject& cluster_object : added.objects) {
    if (const auto* claim = std::get_if<ResourceClaim>(&cluster_object);
        claim != nullptr && !claim->problem.empty()) {
      return bad_input("{}: the ResourceClaim {}: {}", path, in_quotes(claim->name),
                       claim->problem);
    }
    if (const auto* queue = std::get_if<Queue>(&cluster_object);
        queue != nullptr && !queue->problem.empty()) {
      return bad_input("{}: the queue {}: {}", path, in_quotes(queue->name), queue->problem);
    }
  }
  return added;
}

}  // namespace kerf
