#include "scheduler/queue/job_signature.h"

#include <algorithm>

#include "scheduler/filters/node_rules.h"
#include "scheduler/index/pod_selection.h"
#include "scheduler/queue/job_size.h"

namespace kerf {
namespace {

std::vector<ResourceUse> counted_resources_of(const Pod& pod) {
  std::vector<ResourceUse> resources = pod.constraints->resources;
  std::erase_if(resources, [](const ResourceUse& use) { return use.only_where_listed; });
  return resources;
}

Shared<Affinity> node_selection_of(const Affinity& affinity) {
  if (!selects_nodes(affinity)) return {};
  return Shared(
      Affinity{.node_selector = affinity.node_selector, .node_terms = affinity.node_terms});
}

std::vector<Labels::Entry> selected_labels_of(const PodConstraints& pod) {
  std::vector<Labels::Entry> labels;
  for (const Labels::Entry& label : pod.labels.entries()) {
    if (selects_pods_by(*pod.affinity, label.first)) labels.push_back(label);
  }
  return labels;
}

}  // namespace

std::optional<JobSignature> resource_signature_of(const Job& job) {
  const bool may_preempt = job.first().pod->constraints->scheduling->may_preempt;
  const auto is_special = [&](const JobMember& member) {
    return !member.reservations.empty() || !member.pod->nominated_node.empty() ||
           member.queue != job.first().queue ||
           member.pod->constraints->scheduling->may_preempt != may_preempt;
  };
  if (job.anchor || !job.groups.empty() || std::ranges::any_of(job.required, is_special) ||
      std::ranges::any_of(job.extra_members, is_special) || job.has_other_choices()) {
    return std::nullopt;
  }
  JobSignature signature{.topology = job.topology};
  const Pod* previous = nullptr;
  for (const JobMember& member : job.required) {
    const Pod& pod = *member.pod;
    if (previous == nullptr || !are_alike(*previous, pod)) {
      signature.kinds.push_back({previous == nullptr ? family_of(pod.request) : pod.request, 0,
                                 counted_resources_of(pod),
                                 node_selection_of(*pod.constraints->affinity)});
    } else if (previous->constraints->resources != pod.constraints->resources) {
      return std::nullopt;
    }
    if (signature.kinds.size() > 1) ++signature.kinds.back().count;
    previous = &pod;
  }
  return signature;
}

std::optional<JobSignature> affinity_signature_of(const Job& job, JobSignature resource_signature) {
  const PodConstraints& first = *job.first().pod->constraints;
  if (!depends_on_other_pods(first) || !job.has_one_kind()) return std::nullopt;
  JobSignature signature = std::move(resource_signature);
  signature.kinds.front().affinity = first.affinity;
  signature.name_space = first.name_space;
  signature.labels = selected_labels_of(first);
  const auto differs = [&signature](const JobMember& member) {
    const PodConstraints& own = *member.pod->constraints;
    return own.name_space != signature.name_space || selected_labels_of(own) != signature.labels;
  };
  if (std::ranges::any_of(job.required, differs) ||
      std::ranges::any_of(job.extra_members, differs)) {
    return std::nullopt;
  }
  return signature;
}

}  // namespace kerf
