#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <absl/container/btree_map.h>
#include <absl/container/flat_hash_map.h>
#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>

#include "scheduler/queue/constraint_watchers.h"
#include "scheduler/queue/queueing_hints.h"
#include "scheduler/queue/sweep.h"

namespace kerf {

// Indexes the pods whose last attempt failed, by what would let them run, and chooses which of them
// to retry after a change. A pod stays here from a failed attempt until its next one has ended.
//
// Pods share a "bucket" if they are in the same queue, wait for the same thing (room or quota), and
// their requests differ only in size. A change starts a Sweep over each bucket that it may help.
class UnschedulablePods {
 public:
  using Watcher = ConstraintWatchers::Watcher;

  // Why a pod is retried.
  enum class Cause : std::uint8_t {
    kOffer,       // Room or quota has been freed.
    kNewerOffer,  // More has been freed while the sweep for kOffer must finish its pass.
    kReview,      // The pod might be able to preempt by now.
    kConstraint,  // A constraint of the pod may have been satisfied.
  };
  static bool is_an_offer(Cause cause) {
    return cause == Cause::kOffer || cause == Cause::kNewerOffer;
  }
  struct Retry {
    PodId id;
    Cause cause{};
  };

  // What the sweeps ask about the present state of the cluster.
  struct Tests {
    std::function<bool(const SmallestJob&)> offer_could_help;
    // Whether a pod that wants room may use one of the offered nodes.
    std::function<bool(const Pod&)> may_use_offer;
    std::function<bool(const SmallestJob&)> might_preempt;
  };

  // Records a failed attempt. Unless `is_complete`, it says nothing on preemption, so reviews keep
  // waiting for the pod.
  void put(QueuedPod queued, QueueId queue, QueueingHints hints, bool is_complete);
  // Call this before the pod changes or goes.
  void erase(PodId id);

  // Whether some pod waits for room or quota.
  bool has_pods_waiting_for_capacity() const { return !buckets_.empty(); }

  // Whether such a pod is in a queue that passes `test`.
  bool has_pods_in(absl::FunctionRef<bool(QueueId)> test) const;

  // Starts the sweeps for an offer. The offer has to stay in force while has_open_offer().
  void start_offer(bool frees_quota);
  bool has_open_offer() const { return open_offers_ > 0; }
  // Whether the offer that the pod was retried for could still help it. If not, the sweep moves on.
  bool confirm_offer(PodId id, const Tests& tests);

  // Starts the sweeps for a review. Returns false if some sweeps of the last one have not ended;
  // those go on.
  bool start_review();
  std::int64_t failures_in_review() const { return failures_in_review_; }

  const ConstraintWatchers& watchers() const { return watchers_; }
  // A pod that is retried stops watching until its attempt has failed.
  void retry(std::span<const Watcher> watchers);
  // Retries the pods that pass `test`, among those that had a reservation at their last attempt.
  void retry_owners(absl::FunctionRef<bool(const Pod&)> test);

  // Notes that the pod's attempt is being put off, so that the sweeps which wait for it are not
  // restarted.
  void note_delay(PodId id);

  bool has_retries() const { return !to_advance_.empty() || !retries_.empty(); }
  // Advances the sweeps that wait for no pod, and returns the pods to retry.
  std::vector<Retry> take_retries(const Tests& tests, WorkCounter& work);

 private:
  struct BucketKey {
    Request family;
    QueueId queue;
    QueueingHints::Want want = QueueingHints::Want::kNothing;
    bool may_be_reviewed = false;
    bool may_preempt = false;
    bool is_a_reservation = false;
    std::vector<std::string> resources;  // The names of the counted resources.

    auto operator<=>(const BucketKey&) const = default;
  };
  struct Bucket {
    SizeTree pods;
    SmallestJob smallest;         // Its size is set anew for each test.
    std::array<Sweep, 4> sweeps;  // Indexed by Cause.
    std::size_t size = 0;
  };
  using Buckets = std::map<BucketKey, std::shared_ptr<Bucket>>;
  // A sweep keeps its bucket alive, even after that has lost its last pod.
  using SweepRef = std::pair<std::shared_ptr<Bucket>, Cause>;

  // One signature within one bucket.
  struct Signature {
    std::uint64_t number = 0;  // Numbers start at 1, and are never used again.
    std::size_t pods = 0;
    std::shared_ptr<Bucket> members;  // Only an affinity signature lists its pods.
  };
  using Signatures = absl::node_hash_map<std::pair<const Bucket*, JobSignature>, Signature>;

  static constexpr std::size_t kResources = 0;
  static constexpr std::size_t kAffinity = 1;
  struct Record {
    QueuedPod queued;
    JobSize size;
    std::optional<Buckets::iterator> bucket;
    // Indexed by kResources and kAffinity. Either may be null.
    std::array<Signatures::value_type*, 2> signatures{};
    bool is_watcher = false;
    absl::InlinedVector<SweepRef, 1> sweeps;  // The sweeps that have retried the pod.
  };

  static Sweep& sweep_of(const SweepRef& ref) {
    return ref.first->sweeps[static_cast<std::size_t>(ref.second)];
  }
  static bool could_help(Bucket& bucket, Cause cause, const JobSize& size, const Tests& tests);

  Buckets::iterator acquire_bucket(const Pod& pod, QueueId queue, const QueueingHints& hints);
  Signatures::value_type* acquire_signature(const Record& record,
                                            std::optional<JobSignature> signature);
  // unlist() takes a pod out of the trees and the watchers, and release() gives up its bucket and
  // signatures.
  void unlist(const Record& record);
  void release(const Record& record);
  void list(Record& record, const QueueingHints& hints);
  void start(const SweepRef& ref);
  void release_sweep(const SweepRef& ref, PodId id);

  absl::flat_hash_map<PodId, Record> records_;
  Buckets buckets_;
  Signatures signatures_;
  std::uint64_t last_number_ = 0;
  absl::flat_hash_map<std::uint64_t, std::shared_ptr<Bucket>> watching_signatures_;
  ConstraintWatchers watchers_;
  absl::btree_map<PodId, QueueingHints::Want> owners_;  // The pods that have reservations.

  std::vector<SweepRef> to_advance_;
  std::vector<Retry> retries_;
  std::size_t open_offers_ = 0;
  std::int64_t failures_in_review_ = 0;
};

}  // namespace kerf
