#include "k8s/workloads/owner.h"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"
#include "k8s/dialects/gang_codec.h"
#include "k8s/dialects/preemption_marks.h"
#include "k8s/fields/names.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/fields/timestamp.h"
#include "k8s/fields/unknown_keys.h"
#include "k8s/objects/scheduling_policy_codec.h"

namespace kerf {
namespace {

InheritedSettings decode_inherited_settings(const Json& object) {
  const Json labels = object["metadata"]["labels"];
  const Json annotations = object["metadata"]["annotations"];
  InheritedSettings settings{.run_time = read_duration(annotations[names::kRunTimeAnnotation]),
                             .preemptibility = marked_preemptibility(object["metadata"]),
                             .gpu_choice = decode_gpu_choice(annotations),
                             .cpu_burst = annotations[names::kCpuBurstAnnotation].text(),
                             .notice = read_duration(annotations[names::kNoticeAnnotation]),
                             .checkpointed_at = read_checkpoint_time(object["metadata"])};
  SchedulingPolicy scheduling;
  read_queue(object["metadata"], scheduling);
  (scheduling.queue_is_optional ? settings.foreign_queue : settings.queue) = scheduling.queue;
  if (const Json movable = annotations[names::kMovableAnnotation]; movable.exists()) {
    settings.movable = movable.text() == "true";
  }
  const Json toggle = annotations[names::kGangLabel];
  const std::string name = labels[names::kGangLabel].text();
  if (toggle.exists() && !is_a_gang_toggle(toggle)) {
    toggle.reject_value(R"(not "true" or "false".)");
  }
  if (toggle.exists()) settings.wants_a_gang = toggle.text() == "true";
  if (name == "false") {
    settings.wants_a_gang = false;
  } else if (!name.empty()) {
    settings.gang = namespaced_name(namespace_of(object), name);
  }
  settings.gang_spec = decode_gang_annotations(annotations, settings.gang);
  if (settings.gang_spec.minimum == 0) {
    settings.gang_spec.minimum = read_pod_count(annotations["kai.scheduler/batch-min-member"], 0);
  }
  if (!settings.wants_a_gang && (settings.gang_spec.minimum > 0 || !settings.gang.empty())) {
    settings.wants_a_gang = true;
  }
  return settings;
}

// The pod as far as its room can be foreseen. Rules about other pods are left out, since the
// template has neither the pod's namespace nor the labels that its controller adds.
Pod expected_pod(const Json& pod_template, const InheritedSettings& settings,
                 RoleTopology topology) {
  PodObject decoded = decode_pod(pod_template);
  Pod pod = std::move(decoded.pod);
  settings.apply_gpu_choice(decoded.explicit_settings, pod.request);
  const PodConstraints& own = *pod.constraints;
  topology.rules.merge(own.scheduling->role_topology->rules);
  pod.constraints = Shared(PodConstraints{
      .labels = own.labels,
      .resources = own.resources,
      .ports = own.ports,
      .affinity = Shared(Affinity{own.affinity->node_selector, own.affinity->node_terms}),
      .scheduling = Shared(SchedulingPolicy{.role_topology = Shared(topology)}),
      .rank = topology.first_rank});
  return pod;
}

// Returns whether the template's pods may have GPUs.
bool note_template(const Json& pod_template, Owner& owner) {
  // What the object does not show may well be GPUs.
  bool has_gpus = !pod_template.exists();
  for (const GpuContainer& container : decode_pod_request(pod_template).gpu_containers) {
    has_gpus = true;
    owner.requests_gpus_as_only_kerf_can |=
        !container.request.dialect.empty() || container.request.resource == names::kShareResource;
  }
  // A claim may be for any device, so it counts only where there is a gang to keep together.
  has_gpus |= owner.is_a_gang && !pod_template["spec"]["resourceClaims"].items().empty();
  owner.requests_gpus |= has_gpus;
  if (!owner.settings.wants_a_gang &&
      pod_template["metadata"]["annotations"][names::kGangLabel].text() == "true") {
    owner.settings.wants_a_gang = true;
  }
  owner.names_a_gang |=
      !gang_name_in(pod_template).empty() ||
      pod_template["metadata"]["annotations"][names::kGangLabel].text() == "false";
  return has_gpus;
}

// A pod counts toward one subgroup, so a role's minimum moves into the subgroup that has its pods.
// Copies take pods of any role, which leaves only the gang's own minimum.
void add_subgroups(const WorkloadShape& shape, GangSpec& spec) {
  spec.subgroups = shape.subgroups;
  if (std::ranges::any_of(shape.subgroups,
                          [](const Subgroup& one) { return one.copies.has_value(); })) {
    spec.minimum_by_role.clear();
  }
  for (const PodSet& pods : shape.pod_sets) {
    if (pods.subgroup.empty()) continue;
    const auto role = spec.minimum_by_role.extract(pods.role);
    spec.subgroups.push_back({pods.role, pods.subgroup, role.empty() ? 0 : role.mapped()});
  }
}

// Adds the group of each phase. Returns false if one is too large.
bool add_groups(const WorkloadShape& shape, Owner& owner) {
  std::map<int, std::int64_t> pods_by_phase;
  for (std::size_t i = 0; i < shape.pod_sets.size(); ++i) {
    const PodSet& pods = shape.pod_sets[i];
    pods_by_phase[pods.phase] += pods.count;
    if (pods_by_phase[pods.phase] > kMaxGangSize) return false;
    PodGroup& group = owner.groups[pods.phase];
    const int least = std::min(pods.minimum.value_or(pods.count), pods.count);
    group.spec.minimum += least;
    group.spec.topology.merge({pods.required_level});
    if (least > 0 && !pods.role.empty()) group.spec.minimum_by_role[pods.role] += least;
    const int asked = owner.settings.gang_spec.minimum;
    if (pods.is_staged && least > 0 && (owner.is_a_gang || owner.settings.wants_a_gang == true)) {
      group.staged.push_back(
          {pods.role, asked > 0 ? std::min(least, asked) : least,
           expected_pod(pods.pod_template, owner.settings, owner.roles[i].topology)});
    }
  }
  for (auto& [phase, group] : owner.groups) {
    GangSpec& spec = group.spec;
    if (shape.minimum) {
      spec.minimum = std::min(*shape.minimum, static_cast<int>(pods_by_phase[phase]));
      spec.minimum_by_role.clear();
    }
    spec.minimum = std::max(spec.minimum, 1);
    spec.topology.merge(shape.topology);
    add_subgroups(shape, spec);
    spec.may_start_in_part = shape.may_start_in_part;
    spec.survives_losses = shape.survives_losses;
  }
  std::erase_if(owner.groups, [&](const auto& entry) { return pods_by_phase[entry.first] < 2; });
  return true;
}

void take_shape(const WorkloadShape& shape, Owner& owner) {
  owner.is_a_gang = shape.is_a_gang;
  owner.role_label = shape.role_label;
  owner.copy_labels = shape.copy_labels;
  owner.pod_count = shape.pod_count;
  if (!shape.warning.empty()) owner.warning = shape.warning;
  owner.eviction_counts_as_failure = shape.eviction_counts_as_failure;
  owner.is_winding_down |= shape.is_winding_down;
  if (owner.settings.foreign_queue.empty()) owner.settings.foreign_queue = shape.queue;
  owner.settings.priority_class = shape.priority_class;
  owner.job_index_label = shape.job_index_label;
  std::map<int, int> next_rank_by_phase;
  for (const PodSet& pods : shape.pod_sets) {
    int& rank = next_rank_by_phase[pods.phase];
    owner.roles.push_back({pods.role,
                           pods.label_value,
                           pods.phase,
                           pods.first_index,
                           pods.pods_per_job,
                           {pods.topology, rank}});
    if (note_template(pods.pod_template, owner)) {
      rank = std::min(rank + pods.count, static_cast<int>(kMaxGangSize));
    }
  }
  // A workload has one queue, even if only one of its templates names it.
  for (const PodSet& pods : shape.pod_sets) {
    if (!owner.settings.queue.empty() || shape.pod_sets.size() == 1) break;
    owner.settings.queue = pods.pod_template["metadata"]["labels"][names::kQueueLabel].text();
  }
  if (shape.pod_sets.size() + shape.subgroups.size() <= kMaxSubgroups && add_groups(shape, owner)) {
    return;
  }
  owner.groups.clear();
  owner.warning = fmt::format("It has more than {} pods or {} roles, so its pods start one by one.",
                              with_commas(kMaxGangSize), with_commas(kMaxSubgroups));
}

}  // namespace

void InheritedSettings::inherit(const InheritedSettings& outer) {
  static const InheritedSettings unset;
  const auto fill = [&](auto InheritedSettings::* member) {
    if (this->*member == unset.*member) this->*member = outer.*member;
  };
  for (const auto member : {&InheritedSettings::queue, &InheritedSettings::foreign_queue,
                            &InheritedSettings::gang, &InheritedSettings::priority_class,
                            &InheritedSettings::cpu_burst, &InheritedSettings::problem}) {
    fill(member);
  }
  fill(&InheritedSettings::wants_a_gang);
  fill(&InheritedSettings::run_time);
  fill(&InheritedSettings::notice);
  checkpointed_at = std::max(checkpointed_at, outer.checkpointed_at);
  fill(&InheritedSettings::movable);
  fill(&InheritedSettings::preemptibility);
  gpu_choice.inherit(outer.gpu_choice);
  gang_spec.inherit(outer.gang_spec);
}

void InheritedSettings::apply_gpu_choice(const ExplicitSettings& own, Request& request) const {
  GpuChoice choice = gpu_choice;
  if (own.has_isolation) choice.isolation.reset();
  choice.apply_unless_set(request);
}

const Owner::Role* Owner::role_of(const Labels& pod) const {
  const std::string* value = role_label.empty() ? nullptr : pod.find(role_label);
  const Role* for_the_rest = nullptr;
  for (const Role& role : roles) {
    if (!role.label_value) for_the_rest = &role;
    if (value != nullptr && role.label_value == *value) return &role;
  }
  return for_the_rest;
}

Owner decode_owner(const WorkloadKind& kind, const Json& object) {
  const Json metadata = object["metadata"];
  Owner owner{.kind = &kind,
              .name_space = namespace_of(object),
              .ref = {kind.api_version, kind.kind, name_of(object), metadata["uid"].text()},
              .controller = decode_controller(object),
              .created = read_timestamp(metadata["creationTimestamp"]),
              .settings = decode_inherited_settings(object),
              .is_winding_down = metadata["deletionTimestamp"].exists()};
  if (const auto problem = object.take_problem()) {
    owner.settings.problem =
        fmt::format("In its {} {}, {}", kind.kind, in_quotes(owner.ref.name), problem->message);
  }
  if (const auto warnings = unknown_key_warnings(metadata); !warnings.empty()) {
    owner.warning = warnings.front();
  }
  if (!kind.read) return owner;
  const WorkloadShape shape = kind.read(object);
  if (const auto problem = object.take_problem()) {
    owner.warning = "Its pods start one by one, because " + problem->message;
    return owner;
  }
  take_shape(shape, owner);
  // What is wrong with a template is reported on its pods.
  object.take_problem();
  return owner;
}

}  // namespace kerf
