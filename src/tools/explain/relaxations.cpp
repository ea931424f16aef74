#include "tools/explain/relaxations.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "scheduler/gang/gang_placement.h"
#include "tools/explain/knobs.h"

namespace kerf {
namespace {

// Tries settings of a job's knobs on the ledger.
class RelaxationSearch {
 public:
  RelaxationSearch(const PlacementContext& context, const Job& job)
      : context_(context), job_(&job), knobs_(knobs_of(context, job)) {}

  std::vector<Relaxation> run() const {
    Settings least;
    Settings requested;
    for (const Knob& knob : knobs_) {
      least.push_back(knob.least);
      requested.push_back(knob.requested);
    }
    std::vector<Relaxation> relaxations;
    for (std::size_t knob = 0; knob < knobs_.size(); ++knob) {
      Settings one = requested;
      one[knob] = least[knob];
      if (!is_schedulable(one)) continue;
      raise(knob, one);
      relaxations.push_back(relaxation_for(one));
    }
    if (!relaxations.empty()) return relaxations;
    // No single change is enough, so every knob is turned down, and then each is raised again. That
    // may fail just because a whole GPU has become a share, which the cluster may not offer. So it
    // is tried again with the first one or two knobs left as requested.
    for (std::size_t kept = 0; kept <= std::min<std::size_t>(knobs_.size(), 2); ++kept) {
      if (kept > 0) least[kept - 1] = requested[kept - 1];
      if (!is_schedulable(least)) continue;
      for (std::size_t knob = 0; knob < knobs_.size(); ++knob) raise(knob, least);
      return {relaxation_for(least)};
    }
    return {};
  }

 private:
  using Settings = std::vector<std::int64_t>;  // One for each knob.

  bool is_schedulable(const Settings& settings) const {
    JobDraft draft{*job_};
    draft.job.extra_members.clear();
    draft.job.needs.clear();
    for (const JobMember& member : job_->required) draft.pods.push_back(*member.pod);
    for (std::size_t i = 0; i < draft.pods.size(); ++i) draft.job.required[i].pod = &draft.pods[i];
    for (std::size_t knob = 0; knob < knobs_.size(); ++knob) {
      if (settings[knob] < knobs_[knob].requested) knobs_[knob].apply(draft, settings[knob]);
    }
    for (Pod& pod : draft.pods) {
      // If the GPU request has changed, the pod no longer uses the GPU resources that the kubelet
      // counted for the original request.
      if (pod.request.gpu == job_->first().pod->request.gpu &&
          pod.request.pool == job_->first().pod->request.pool) {
        continue;
      }
      edit_shared(pod.constraints, [](PodConstraints& constraints) {
        std::erase_if(constraints.resources, std::mem_fn(&ResourceUse::only_where_listed));
      });
    }
    return find_assignments(context_, draft.job, nullptr, {}).has_value();
  }

  // Raises one knob to the highest setting at which the job can still start.
  // REQUIRES: is_schedulable(settings).
  void raise(std::size_t knob, Settings& settings) const {
    std::int64_t works = settings[knob];
    settings[knob] = knobs_[knob].requested;
    if (works == settings[knob] || is_schedulable(settings)) return;
    for (std::int64_t fails = settings[knob]; works + 1 < fails;) {
      settings[knob] = works + ((fails - works) / 2);
      if (is_schedulable(settings)) {
        works = settings[knob];
      } else {
        fails = settings[knob];
      }
    }
    settings[knob] = works;
  }

  Relaxation relaxation_for(const Settings& settings) const {
    Relaxation relaxation;
    for (std::size_t i = 0; i < knobs_.size(); ++i) {
      const Knob& knob = knobs_[i];
      if (settings[i] == knob.requested) continue;
      relaxation.description +=
          (relaxation.description.empty() ? "" : ", and ") + knob.description(settings[i]);
      relaxation.size +=
          knob.requested == 1
              ? knob.size_if_binary
              : 1 - (static_cast<double>(settings[i]) / static_cast<double>(knob.requested));
    }
    return relaxation;
  }

  PlacementContext context_;
  const Job* job_;
  std::vector<Knob> knobs_;
};

}  // namespace

std::vector<Relaxation> relaxations_for(const PlacementContext& context, const Job& job) {
  if (find_assignments(context, job, nullptr, {})) return {};
  return RelaxationSearch(context, job).run();
}

}  // namespace kerf
