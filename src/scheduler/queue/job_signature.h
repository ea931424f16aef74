#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/framework/job.h"
#include "scheduler/store/selector_hash.h"

namespace kerf {

// All that decides whether a job can be placed, apart from its JobSize and up to some FailureScope.
// If a job fails, so would any job with the same signature that is at least as large.
struct JobSignature {
  // Members that are alike.
  struct Kind {
    Request request;        // For the first kind, only its family_of().
    std::size_t count = 0;  // Zero for the first kind, whose count is part of the JobSize.
    std::vector<ResourceUse> resources;  // Without those that only repeat the request's GPUs.
    Shared<Affinity> affinity;

    bool operator==(const Kind&) const = default;
  };

  std::vector<Kind> kinds;
  TopologyRules topology;
  // These two are set only for FailureScope::kSameAffinity. The labels are those that the affinity
  // selects by.
  std::string name_space;
  std::vector<Labels::Entry> labels;

  bool operator==(const JobSignature&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const JobSignature& signature) {
    for (const Kind& kind : signature.kinds) {
      hash = Hash::combine(std::move(hash), kind.request, kind.count, *kind.affinity);
    }
    return Hash::combine(std::move(hash), signature.name_space, signature.labels);
  }
};

// The signature for FailureScope::kSameResources. Absent if the job is unlike any other, for
// example because it has a reservation, or members that are already placed.
std::optional<JobSignature> resource_signature_of(const Job& job);

// The signature for FailureScope::kSameAffinity, given the job's `resource_signature`. Absent if
// the job has no required pod affinity, anti-affinity or spread, or if its members differ.
std::optional<JobSignature> affinity_signature_of(const Job& job, JobSignature resource_signature);

}  // namespace kerf
