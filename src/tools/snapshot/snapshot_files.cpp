#include "tools/snapshot/snapshot_files.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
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
#include "sim/trace/manifests.h"
#include "tools/snapshot/formats.h"

namespace kerf {
namespace {

constexpr std::int64_t kMaxReplicas = 100'000;

bool is_a_reservation(const KindAndObject& one) {
  return one.kind == "Reservation" && one.object["apiVersion"].text().starts_with("kerf.dev/");
}

void add_pod(PodObject pod, Snapshot& snapshot) {
  snapshot.taken_at = std::max({snapshot.taken_at, pod.pod.created, pod.bound_at});
  if (pod.finished) return;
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

// Adds an object to the snapshot, and returns false if Kerf does not read its kind. Pods that KAI
// placed on shared GPUs go to `kai_pods` instead, because the GPU that one holds depends on the
// others.
bool add_object(const KindAndObject& one, Snapshot& snapshot,
                std::vector<PodObject>* kai_pods = nullptr) {
  const auto& [kind, object] = one;
  if (kind == "Node") {
    snapshot.nodes.push_back(decode_live_node(object));
  } else if (kind == "Pod" || is_a_reservation(one)) {
    PodObject pod = kind == "Pod" ? decode_pod(object) : decode_reservation(object);
    if (kai_pods != nullptr && KaiGpuGroups::concerns(pod) && !pod.finished) {
      kai_pods->push_back(std::move(pod));
    } else {
      add_pod(std::move(pod), snapshot);
    }
  } else if (kind == "PriorityClass") {
    snapshot.priority_classes.push_back(decode_priority_class(object));
  } else if (const ObjectKind* known = find_object_kind(kind, object["apiVersion"].text())) {
    snapshot.objects.push_back(known->decode(object));
  } else {
    return false;
  }
  return true;
}

void add_kai_pods(const std::vector<PodObject>& pods, Snapshot& snapshot) {
  KaiGpuGroups groups;
  for (const PodObject& pod : pods) groups.put(pod.full_name(), pod);
  for (const PodObject& pod : pods) {
    snapshot.taken_at = std::max(snapshot.taken_at, pod.bound_at);
    snapshot.running.push_back(groups.bound_pod_of(pod.full_name()));
  }
}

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
      : cluster_(&cluster), name_space_(std::move(name_space)) {}

  // Returns false if Kerf does not read the object's kind.
  bool add(const KindAndObject& one) {
    const auto& [kind, object] = one;
    if (kind == "Node") {
      added_.nodes.push_back(decode_node(object));
      if (!object["status"].exists()) {
        object["status"].reject("is missing, so the node has no size.");
      }
    } else if (kind == "Pod") {
      add_pods(object, object, 1, {});
    } else if (kind == "Job" || kind == "Deployment" || kind == "ReplicaSet" ||
               kind == "StatefulSet") {
      const ControllerRef controller{kind == "Deployment" ? "ReplicaSet" : kind, name_of(object)};
      add_pods(object, object["spec"]["template"], replicas_of(kind, object["spec"]), controller);
    } else {
      nlohmann::json created = nlohmann::json::parse(object.dump());
      if (is_a_reservation(one) || kind == "ResourceClaim") created.erase("status");
      set_metadata(created["metadata"], object, name_of(object), is_a_reservation(one));
      return decode_created(created, object,
                            [&](const Json& json) { return add_object({kind, json}, added_); });
    }
    return true;
  }

  Snapshot take() && { return std::move(added_); }

 private:
  static std::string name_of(const Json& object) {
    const Json metadata = object["metadata"];
    return metadata["name"].exists() ? metadata["name"].text()
                                     : metadata["generateName"].text() + "new";
  }

  static std::int64_t replicas_of(const std::string& kind, const Json& spec) {
    const Json count = spec[kind == "Job" ? "parallelism" : "replicas"];
    const std::int64_t replicas = count.exists() ? count.integer(0, kMaxReplicas) : 1;
    if (spec["suspend"].boolean()) return 0;
    const Json completions = spec["completions"];
    return completions.exists() ? std::min(replicas, completions.integer(0, 1LL << 31)) : replicas;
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

  void add_pods(const Json& object, const Json& pod_template, std::int64_t count,
                const ControllerRef& controller) {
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
    if (!controller.kind.empty()) {
      pod["metadata"]["ownerReferences"] = {
          {{"kind", controller.kind}, {"name", controller.name}, {"controller", true}}};
    }
    for (std::int64_t i = 0; i < count; ++i) {
      const std::string suffix = controller.kind.empty() ? "" : fmt::format("-{}", i);
      set_metadata(pod["metadata"], object, name_of(object) + suffix, true);
      decode_created(pod, object, [this](const Json& json) {
        add_pod(with_webhook_defaults(decode_pod(json)), added_);
        return true;
      });
    }
  }

  static PodObject with_webhook_defaults(PodObject pod) {
    std::vector<Toleration>& tolerations = pod.pod.request.tolerations;
    const Toleration gpu_toleration{std::string(names::kGpuResource), std::nullopt, "NoSchedule"};
    if (!pod.gpu_containers.empty() && std::ranges::count(tolerations, gpu_toleration) == 0) {
      tolerations.insert(std::ranges::lower_bound(tolerations, gpu_toleration), gpu_toleration);
    }
    return pod;
  }

  const Snapshot* cluster_;
  std::string name_space_;
  Snapshot added_;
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
  std::vector<PodObject> kai_pods;
  KERF_TRY(for_each_object(file, warnings, [&](const KindAndObject& one) {
    return add_object(one, snapshot, &kai_pods);
  }));
  add_kai_pods(kai_pods, snapshot);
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

PriorityClass decode_priority_class(const Json& object) {
  using Limits = std::numeric_limits<std::int32_t>;
  return {object["metadata"]["name"].text(),
          static_cast<std::int32_t>(object["value"].integer(Limits::min(), Limits::max())),
          object["preemptionPolicy"].text() != "Never", object["globalDefault"].boolean()};
}

}  // namespace kerf
