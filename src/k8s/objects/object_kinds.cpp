#include "k8s/objects/object_kinds.h"

#include <algorithm>
#include <array>
#include <limits>

#include <absl/strings/str_split.h>

#include "base/text.h"
#include "k8s/dialects/preemption_marks.h"
#include "k8s/fields/names.h"
#include "k8s/fields/quantity.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/objects/claim_codec.h"
#include "k8s/objects/disk_codec.h"
#include "k8s/objects/load_codec.h"
#include "k8s/objects/maintenance_codec.h"
#include "k8s/objects/node_group_codec.h"
#include "k8s/objects/peer_queue_codec.h"
#include "k8s/objects/pod_group_codec.h"
#include "k8s/objects/queue_codec.h"
#include "k8s/objects/slice_codec.h"
#include "k8s/objects/topology_codec.h"

namespace kerf {
namespace {

// Each deprecated label is followed by the label that replaces it.
constexpr std::array<std::string_view, 4> kZoneLabels = {
    "failure-domain.beta.kubernetes.io/zone", "topology.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region", "topology.kubernetes.io/region"};

StorageSpec decode_storage_spec(const Json& object, const Json& size) {
  const Json spec = object["spec"];
  const Json beta_annotation =
      object["metadata"]["annotations"]["volume.beta.kubernetes.io/storage-class"];
  StorageSpec result{(beta_annotation.exists() ? beta_annotation : spec["storageClassName"]).text(),
                     spec["volumeAttributesClassName"].text(), spec["volumeMode"].text() == "Block",
                     read_storage(size), spec["accessModes"].texts()};
  std::ranges::sort(result.access_modes);
  return result;
}

std::vector<std::vector<NodeSelectorTerm>> decode_zones(const Json& labels) {
  const auto lacks = [](std::string_view key) {
    return Requirement{std::string(key), Requirement::Operator::kDoesNotExist};
  };
  NodeSelectorTerm in_no_zone;
  std::ranges::transform(kZoneLabels, std::back_inserter(in_no_zone.labels.requirements), lacks);
  std::vector<std::vector<NodeSelectorTerm>> zones;
  for (std::size_t i = 0; i < kZoneLabels.size(); ++i) {
    if (!labels[kZoneLabels[i]].exists()) continue;
    const std::vector<std::string> values = absl::StrSplit(labels[kZoneLabels[i]].text(), "__");
    const auto has = [&values](std::string_view key) {
      return Requirement{std::string(key), Requirement::Operator::kIn, values};
    };
    zones.push_back(
        {in_no_zone, NodeSelectorTerm{LabelSelector{{has(kZoneLabels[i])}}},
         NodeSelectorTerm{LabelSelector{{lacks(kZoneLabels[i]), has(kZoneLabels[i | 1U])}}}});
  }
  return zones;
}

ClusterObject decode_namespace(const Json& object) {
  return Namespace{name_of(object), decode_labels(object["metadata"]["labels"]),
                   object["metadata"]["labels"][names::kQueueLabel].text()};
}

ClusterObject decode_volume_claim(const Json& object) {
  const Json metadata = object["metadata"];
  const Json spec = object["spec"];
  const std::string phase = object["status"]["phase"].text();
  VolumeClaim claim{
      .name = namespaced_name_of(object),
      .uid = metadata["uid"].text(),
      .version = metadata["resourceVersion"].text(),
      .spec = decode_storage_spec(object, spec["resources"]["requests"]["storage"]),
      .volume_selector = decode_label_selector(spec["selector"]).value_or(LabelSelector()),
      .volume = spec["volumeName"].text(),
      .selected_node = metadata["annotations"][kSelectedNodeAnnotation].text(),
      .unusable = phase == "Lost" || metadata["deletionTimestamp"].exists()};
  claim.bound =
      !claim.volume.empty() &&
      (metadata["annotations"]["pv.kubernetes.io/bind-completed"].exists() || phase == "Bound");
  claim.one_pod_only = std::ranges::count(claim.spec.access_modes, "ReadWriteOncePod") > 0;
  claim.owner_uid = controller_uid_of(object);
  return claim;
}

ClusterObject decode_volume(const Json& object) {
  const Json metadata = object["metadata"];
  const Json spec = object["spec"];
  const Json claim = spec["claimRef"];
  const Json phase = object["status"]["phase"];
  PersistentVolume volume{
      .name = name_of(object),
      .version = metadata["resourceVersion"].text(),
      .labels = decode_labels(metadata["labels"]),
      .spec = decode_storage_spec(object, spec["capacity"]["storage"]),
      .claim =
          claim.exists() ? namespaced_name(claim["namespace"].text(), claim["name"].text()) : "",
      .claim_uid = claim["uid"].text(),
      // A file that has not been through the API server has no status.
      .available = (!phase.exists() || phase.text() == "Available") &&
                   !metadata["deletionTimestamp"].exists(),
      .nodes = decode_node_selector(spec["nodeAffinity"]["required"]),
      .zones = decode_zones(metadata["labels"]),
      .driver = spec["csi"]["driver"].text(),
      .id = spec["csi"]["volumeHandle"].text()};
  for (Disk& disk : decode_built_in_disks(spec)) {
    volume.driver = std::move(disk.driver);
    volume.id = std::move(disk.id);
  }
  return volume;
}

ClusterObject decode_storage_class(const Json& object) {
  StorageClass result{name_of(object), driver_of_provisioner(object["provisioner"].text()),
                      object["volumeBindingMode"].text() == "WaitForFirstConsumer"};
  if (result.provisioner == "kubernetes.io/no-provisioner") result.provisioner.clear();
  for (const Json& term : object["allowedTopologies"].items()) {
    std::vector<Requirement>& all = result.nodes.emplace_back().labels.requirements;
    for (const Json& one : term["matchLabelExpressions"].items()) {
      all.push_back({one["key"].text(), Requirement::Operator::kIn, one["values"].texts()});
    }
  }
  return result;
}

ClusterObject decode_csi_driver(const Json& object) {
  return CsiDriver{name_of(object), object["spec"]["storageCapacity"].boolean(),
                   object["spec"]["preventPodSchedulingIfMissing"].boolean()};
}

ClusterObject decode_storage_capacity(const Json& object) {
  const Json largest = object["maximumVolumeSize"];
  return StorageCapacity{namespaced_name_of(object), object["storageClassName"].text(),
                         read_storage(largest.exists() ? largest : object["capacity"]),
                         decode_label_selector(object["nodeTopology"])};
}

ClusterObject decode_csi_node(const Json& object) {
  CsiNode limits{name_of(object)};
  for (const Json& driver : object["spec"]["drivers"].items()) {
    limits.drivers.push_back(driver["name"].text());
    const Json count = driver["allocatable"]["count"];
    if (count.exists()) limits.by_driver[driver["name"].text()] = count.integer(0, 1LL << 31);
  }
  return limits;
}

ClusterObject decode_attachment(const Json& object) {
  const Json spec = object["spec"];
  return VolumeAttachment{name_of(object), spec["nodeName"].text(),
                          spec["source"]["persistentVolumeName"].text()};
}

template <typename T>
ClusterObject named(std::string name) {
  return T{std::move(name)};
}

ClusterObject decode_budget(const Json& object) {
  const Json status = object["status"];
  // The API server refuses evictions until the controller has caught up with the spec.
  const bool is_current = status["observedGeneration"].integer(0, 1LL << 62) >=
                          object["metadata"]["generation"].integer(0, 1LL << 62);
  return DisruptionBudget{namespaced_name_of(object),
                          decode_label_selector(object["spec"]["selector"]),
                          is_current ? status["disruptionsAllowed"].integer(0, 1LL << 31) : 0};
}

// Describes a kind that is served at several paths. Its objects are named "NAME@LETTER", so that
// objects of one name at different paths stay apart.
template <auto Decode, char Letter>
constexpr ObjectKind kind_with_suffix(std::string_view kind, std::string_view path) {
  using T = decltype(Decode(Json()));
  const auto decode = [](const Json& object) -> ClusterObject {
    T cluster_object = Decode(object);
    cluster_object.name += {'@', Letter};
    return cluster_object;
  };
  return {kind, path, decode,
          [](std::string name) -> ClusterObject { return T{std::move(name) + '@' + Letter}; },
          true};
}

// The letter tells apart the PodGroups of one name that several systems may have.
template <char System>
constexpr ObjectKind pod_groups_at(std::string_view path, bool needs_rights = true) {
  ObjectKind kind = kind_with_suffix<decode_pod_group, System>("PodGroup", path);
  kind.warning = pod_group_warning;
  kind.needs_rights = needs_rights;
  return kind;
}

template <auto Decode, auto Warn, const std::string_view& Prefix>
constexpr ObjectKind peer_queues_at(std::string_view path) {
  return {"Queue",
          path,
          [](const Json& object) -> ClusterObject { return Decode(object); },
          [](std::string name) -> ClusterObject { return Queue{name.insert(0, Prefix)}; },
          true,
          Warn,
          false};
}

// Describes a kind that a cluster may not serve: a CRD, or a DRA kind before Kubernetes 1.34.
template <auto Decode>
constexpr ObjectKind custom_kind(std::string_view kind, std::string_view path) {
  using T = decltype(Decode(Json()));
  return {kind, path, [](const Json& object) -> ClusterObject { return Decode(object); }, named<T>,
          true};
}

constexpr ObjectKind elastic_quotas_at(std::string_view path) {
  ObjectKind kind = custom_kind<decode_elastic_quota>("ElasticQuota", path);
  kind.warning = elastic_quota_warning;
  return kind;
}

// The letter tells apart the copies of one rule that a cluster serves in several API versions, so
// that the rule still holds when an upgrade stops serving one of them.
template <char Version>
constexpr ObjectKind device_taint_rules_at(std::string_view path) {
  ObjectKind kind = kind_with_suffix<decode_device_taint_rule, Version>("DeviceTaintRule", path);
  kind.warning = device_taint_rule_warning;
  return kind;
}

// A scheduler that may not list such a kind works as if it had no objects.
constexpr ObjectKind without_needing_rights(ObjectKind kind) {
  kind.needs_rights = false;
  return kind;
}

template <char Precedence, auto Decode = decode_topology>
constexpr ObjectKind trees_at(std::string_view path, std::string_view kind = "Topology") {
  return without_needing_rights(kind_with_suffix<Decode, Precedence>(kind, path));
}

constexpr std::array kObjectKinds = {
    ObjectKind{"Namespace", "/api/v1/namespaces", decode_namespace, named<Namespace>},
    ObjectKind{"PersistentVolumeClaim", "/api/v1/persistentvolumeclaims", decode_volume_claim,
               named<VolumeClaim>},
    ObjectKind{"PersistentVolume", "/api/v1/persistentvolumes", decode_volume,
               named<PersistentVolume>},
    ObjectKind{"StorageClass", "/apis/storage.k8s.io/v1/storageclasses", decode_storage_class,
               named<StorageClass>},
    ObjectKind{"CSIDriver", "/apis/storage.k8s.io/v1/csidrivers", decode_csi_driver,
               named<CsiDriver>},
    ObjectKind{"CSIStorageCapacity", "/apis/storage.k8s.io/v1/csistoragecapacities",
               decode_storage_capacity, named<StorageCapacity>},
    ObjectKind{"CSINode", "/apis/storage.k8s.io/v1/csinodes", decode_csi_node, named<CsiNode>},
    ObjectKind{"VolumeAttachment", "/apis/storage.k8s.io/v1/volumeattachments", decode_attachment,
               named<VolumeAttachment>},
    ObjectKind{"PodDisruptionBudget", "/apis/policy/v1/poddisruptionbudgets", decode_budget,
               named<DisruptionBudget>},
    custom_kind<decode_queue>("Queue", kQueuesPath),
    custom_kind<decode_node_usage>("NodeUsage", kNodeUsagesPath),
    without_needing_rights(
        custom_kind<decode_maintenance_window>("MaintenanceWindow", kMaintenanceWindowsPath)),
    without_needing_rights(
        custom_kind<decode_node_group>("NodeGroup", "/apis/kerf.dev/v1alpha1/nodegroups")),
    custom_kind<decode_resource_slice>("ResourceSlice", kResourceSlicesPath),
    custom_kind<decode_device_class>("DeviceClass", kDeviceClassesPath),
    custom_kind<decode_resource_claim>("ResourceClaim", kResourceClaimsPath),
    custom_kind<decode_claim_template>("ResourceClaimTemplate",
                                       "/apis/resource.k8s.io/v1/resourceclaimtemplates"),
    device_taint_rules_at<'1'>("/apis/resource.k8s.io/v1/devicetaintrules"),
    device_taint_rules_at<'b'>("/apis/resource.k8s.io/v1beta2/devicetaintrules"),
    device_taint_rules_at<'a'>("/apis/resource.k8s.io/v1alpha3/devicetaintrules"),
    elastic_quotas_at("/apis/scheduling.x-k8s.io/v1alpha1/elasticquotas"),
    elastic_quotas_at("/apis/scheduling.sigs.k8s.io/v1alpha1/elasticquotas"),
    pod_groups_at<'x'>("/apis/scheduling.x-k8s.io/v1alpha1/podgroups"),
    pod_groups_at<'s'>("/apis/scheduling.sigs.k8s.io/v1alpha1/podgroups"),
    pod_groups_at<'v'>(kVolcanoGroupsPath),
    pod_groups_at<kKaiLetter>("/apis/scheduling.run.ai/v2alpha2/podgroups"),
    pod_groups_at<'b'>("/apis/scheduling.k8s.io/v1beta1/podgroups", false),
    pod_groups_at<'3'>("/apis/scheduling.k8s.io/v1alpha3/podgroups", false),
    pod_groups_at<'2'>("/apis/scheduling.k8s.io/v1alpha2/podgroups", false),
    peer_queues_at<decode_kai_queue, kai_queue_warning, kKaiQueuePrefix>(
        "/apis/scheduling.run.ai/v2/queues"),
    peer_queues_at<decode_volcano_queue, volcano_queue_warning, kVolcanoQueuePrefix>(
        kVolcanoQueuesPath),
    trees_at<'1'>("/apis/kerf.dev/v1alpha1/topologies"),
    trees_at<'2'>("/apis/kueue.x-k8s.io/v1beta2/topologies"),
    trees_at<'3'>("/apis/kueue.x-k8s.io/v1beta1/topologies"),
    trees_at<'4'>("/apis/kai.scheduler/v1alpha1/topologies"),
    trees_at<'5', decode_network_topology>(
        "/apis/scheduling.koordinator.sh/v1alpha1/clusternetworktopologies",
        "ClusterNetworkTopology"),
    without_needing_rights(custom_kind<decode_hyper_node>(
        "HyperNode", "/apis/topology.volcano.sh/v1alpha1/hypernodes")),
};

}  // namespace

std::span<const ObjectKind> object_kinds() { return kObjectKinds; }

PriorityClass decode_priority_class(const Json& object) {
  using Limits = std::numeric_limits<std::int32_t>;
  return {name_of(object),
          static_cast<std::int32_t>(object["value"].integer(Limits::min(), Limits::max())),
          object["preemptionPolicy"].text() != "Never", object["globalDefault"].boolean()};
}

const ObjectKind* find_object_kind(std::string_view kind, std::string_view api_version) {
  const std::string group = fmt::format("/apis/{}/", api_version.substr(0, api_version.find('/')));
  const auto* found = std::ranges::find_if(kObjectKinds, [&](const ObjectKind& one) {
    return one.kind == kind && (!one.is_custom || one.path.starts_with(group));
  });
  return found != kObjectKinds.end() ? found : nullptr;
}

}  // namespace kerf
