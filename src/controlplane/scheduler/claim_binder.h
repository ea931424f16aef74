#pragma once

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "controlplane/scheduler/claim_requests.h"
#include "k8s/client/write_queue.h"
#include "k8s/informers/cluster_view.h"

namespace kerf {

// Gives a pod's ResourceClaims their allocations and reserves them for it, before the pod is bound.
//
// Each write is on condition of the claim's version, and one claim has one write under way at a
// time. So a write in doubt can be repeated, and is settled as soon as the version moves on.
//
// If devices have binding conditions, it then waits until they hold. If they fail or take too long,
// it gives the claim up, so that the engine can choose again.
class ClaimBinder {
 public:
  // From the allocation on. It is kube-scheduler's default too.
  static constexpr Millis kTimeToPrepareDevices{600'000};

  // Given the cause if a claim will not be as chosen.
  using Done = std::function<void(const Result<>&)>;

  ClaimBinder(Api& api, ClusterView& view) : api_(&api), view_(&view), queue_(api, kMaxInFlight) {}

  void bind(const PodObject& pod, const std::string& node,
            const std::vector<ResourceClaimUse>& claims, Millis timeout, Done done);
  void deallocate(const action::Deallocate& action);
  void pump();

  std::size_t unsent() const { return queue_.unsent(); }
  bool is_idle() const { return queue_.is_idle(); }
  // Whether no write that has been sent could still happen.
  bool is_settled() const {
    return queue_.in_flight() == 0 && (queue_.to_repeat() == 0 || api_->now() >= in_doubt_until_);
  }

 private:
  static constexpr std::size_t kMaxInFlight = 32;

  struct Job {
    ObjectRef pod;
    std::string node;
    Millis timeout;
    Done done;
    std::size_t claims_left = 0;
    Result<> outcome;
    bool is_nominated = false;  // The pod is nominated when it first waits for a device.
  };

  struct ClaimWrite {
    std::shared_ptr<Job> job;
    std::string claim_uid;
    NewAllocation allocation;
    std::optional<std::uint64_t> version_in_doubt;
    std::uint64_t version_sent = 0;
    bool is_fetching = false;
    std::string verbatim;  // What was fetched, with the finalizer. It is sent once.
    Result<> preparation;  // Once this is a failure, the errand is to give the claim up.
  };

  void send_next(const std::string& claim);
  std::optional<HttpRequest> prepare(const std::string& claim);
  std::optional<HttpRequest> next_change(const ClaimRecords::Record& record,
                                         ClaimWrite& claim_write);
  void await_devices(const std::string& claim);
  // Returns whether the wait is over.
  bool check_devices(const std::string& claim);
  static HttpRequest add_finalizer(const ClaimRecords::Record& record, ClaimWrite& claim_write);
  void take_fetched(const std::string& claim, const std::string& object);
  WriteQueue::Verdict on_response(const std::string& claim, const HttpResponse& response);
  void finish(const std::string& claim, Result<> outcome);

  const Api* api_;
  ClusterView* view_;
  WriteQueue queue_;
  JsonDocument scratch_;
  std::map<std::string, std::deque<ClaimWrite>> claim_writes_;  // By claim. The first is under way.
  std::set<std::string> awaiting_;  // The claims whose first errand waits for their devices.
  std::set<std::string> deallocating_;
  // For each claim, the version to which a deallocation was sent, until a later one has been seen.
  std::map<std::string, std::uint64_t> deallocated_versions_;
  Millis in_doubt_until_;
};

}  // namespace kerf
