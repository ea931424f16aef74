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

// Allocates a pod's ResourceClaims and reserves them for it before the pod is bound, like the
// PreBind step of kube-scheduler's DRA plugin.
//
// Each write is conditional on the claim's resource version, and a claim has one write in flight at
// a time. So a write with an unknown outcome can be repeated, and is over once the version changes.
//
// If devices have binding conditions, the binder then waits until those hold. If they fail or take
// too long, it releases the claim, so that the engine can choose again.
class ClaimBinder {
 public:
  // The time from the allocation in which binding conditions must hold, as in kube-scheduler.
  static constexpr Millis kTimeToPrepareDevices{600'000};

  // Called once all claims of a pod are ready, or with the cause if one cannot be allocated as
  // chosen.
  using Done = std::function<void(const Result<>&)>;

  ClaimBinder(Api& api, ClusterView& view) : api_(&api), view_(&view), queue_(api, kMaxInFlight) {}

  // `timeout` limits each write on the API server.
  void bind(const PodObject& pod, const std::string& node,
            const std::vector<ResourceClaimUse>& claims, Millis timeout, Done done);
  void deallocate(const action::Deallocate& action);
  // Checks the next few awaited binding conditions in turn, and sends the requests that are due.
  void pump();

  std::size_t unsent() const { return queue_.unsent(); }
  bool is_idle() const { return queue_.is_idle(); }
  // Whether no write that has been sent could still happen.
  bool is_settled() const {
    return queue_.in_flight() == 0 && (queue_.to_repeat() == 0 || api_->now() >= in_doubt_until_);
  }

 private:
  static constexpr std::size_t kMaxInFlight = 32;
  static constexpr std::size_t kChecksPerPump = 1024;

  // The binding of all claims of one pod.
  struct Job {
    ObjectRef pod;
    std::string node;
    Millis timeout;
    Done done;
    std::size_t claims_left = 0;
    Result<> outcome;
    bool is_nominated = false;  // The pod is nominated when it first waits for a device.
  };

  // The part of a Job that concerns one claim. It may take several requests.
  struct ClaimWrite {
    std::shared_ptr<Job> job;
    std::string claim_uid;
    NewAllocation allocation;
    std::optional<std::uint64_t> version_in_doubt;
    std::uint64_t version_sent = 0;
    bool is_fetching = false;
    std::string verbatim;  // The claim as protobuf, with the finalizer added. It is sent once.
    Result<> preparation;  // Once this is a failure, the remaining requests release the claim.
  };

  void send_next(const std::string& claim);
  std::optional<HttpRequest> prepare(const std::string& claim);
  std::optional<HttpRequest> next_change(const ClaimRecords::Record& record,
                                         ClaimWrite& claim_write);
  void await_devices(const std::string& claim);
  // Checks the claim's binding conditions, and returns whether the wait for them is over.
  bool check_devices(const std::string& claim);
  static HttpRequest add_finalizer(const ClaimRecords::Record& record, ClaimWrite& claim_write);
  void take_fetched(const std::string& claim, const std::string& object);
  WriteQueue::Verdict on_response(const std::string& claim, const HttpResponse& response);
  void finish(const std::string& claim, Result<> outcome);

  const Api* api_;
  ClusterView* view_;
  WriteQueue queue_;
  JsonDocument scratch_;
  // The writes that wait for each claim. The first one is in progress.
  std::map<std::string, std::deque<ClaimWrite>> claim_writes_;
  // The claims whose first write waits for binding conditions. The next to be checked comes first.
  std::deque<std::string> awaiting_;
  std::set<std::string> deallocating_;
  // For each claim, the version to which a deallocation was sent, until a later one has been seen.
  std::map<std::string, std::uint64_t> deallocated_versions_;
  Millis in_doubt_until_;
};

}  // namespace kerf
