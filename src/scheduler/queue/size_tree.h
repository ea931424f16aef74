#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <utility>

#include <absl/functional/function_ref.h>

#include "scheduler/queue/job_size.h"
#include "scheduler/queue/queued_pod.h"

namespace kerf {

// What one or more waiting jobs have in common.
struct JobSummary {
  JobSize least;
  // The numbers of their resource and affinity signatures. Zero where they differ or have none.
  std::array<std::uint64_t, 2> signatures{};

  void add(const JobSummary& other);
};

// Holds pods in QueueOrder, and finds the first that passes a test without visiting all that fail
// it.
//
// It is a treap in which each node has the JobSummary of its subtree, so a search skips every
// subtree whose smallest job already fails.
class SizeTree {
 public:
  // REQUIRES: the pod is not in the tree.
  void insert(QueuedPod queued, const JobSummary& job);
  // REQUIRES: the pod is in the tree.
  void erase(QueuedPod queued);

  // The first pod behind `after` whose summary is `promising`, and that `accepts`. `after` may be
  // null, and need not be in the tree. REQUIRES: if a summary is not promising, none of the jobs in
  // it is.
  std::optional<QueuedPod> find(const QueuedPod* after,
                                absl::FunctionRef<bool(const JobSummary&)> promising,
                                absl::FunctionRef<bool(const Pod&)> accepts) const;

 private:
  struct Vertex {
    QueuedPod queued;
    // A pseudo-random number that is higher in a parent than in its children.
    std::uint64_t weight = 0;
    JobSummary own;
    JobSummary subtree;
    std::unique_ptr<Vertex> before;
    std::unique_ptr<Vertex> behind;

    void summarise();
  };
  using Link = std::unique_ptr<Vertex>;

  static void insert_under(Link& root, Link added);
  static void erase_under(Link& root, QueuedPod queued);
  // Returns the pods before `queued`, and the others.
  static std::pair<Link, Link> split(Link root, QueuedPod queued);
  static Link join(Link before, Link behind);
  static std::optional<QueuedPod> find_under(const Vertex* root, const QueuedPod* after,
                                             absl::FunctionRef<bool(const JobSummary&)> promising,
                                             absl::FunctionRef<bool(const Pod&)> accepts);

  Link root_;
};

}  // namespace kerf
