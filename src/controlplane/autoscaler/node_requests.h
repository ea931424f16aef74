#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "controlplane/autoscaler/autoscaler_options.h"
#include "controlplane/autoscaler/owned_objects.h"

namespace kerf {

// Shows the autoscaler the nodes that are wanted and not ready yet: a stand-in pod for each, or a
// ProvisioningRequest for those that a gang has asked for together.
class NodeRequests {
 public:
  NodeRequests(Api& api, const AutoscalerOptions& options);

  void update(const AutoscalerState& state);
  // Sends the requests that are due. REQUIRES: update() has been called.
  void pump();

  // Whether the autoscaler sees no stand-in for a node that is ready or is no longer wanted.
  bool has_no_surplus() const { return pods_.has_no_surplus(); }
  // Why the autoscaler has refused ProvisioningRequests since the last call, by their numbers.
  std::map<std::int64_t, std::string> take_refusals() { return std::exchange(refusals_, {}); }

 private:
  void pod_changed(const Json& pod);
  void request_changed(const Json& request);
  void update_requests(const AutoscalerState& state);

  const Api* api_;
  std::set<std::string> unmarked_;  // The stand-ins whose status is being written.
  std::map<std::int64_t, std::string> refusals_;
  OwnedObjects pods_;
  std::optional<OwnedObjects> templates_;
  std::optional<OwnedObjects> requests_;
  WriteQueue statuses_;
};

}  // namespace kerf
