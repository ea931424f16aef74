#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "node/ledger/allocation_store.h"

namespace kerf {

// One device in the allocation of a ResourceClaim.
struct ClaimedDevice {
  std::string request;  // The request's name as a container gives it, without any subrequest.
  // A whole GPU is 1,000 thousandths and all of its memory. Admin access is zero of both.
  GpuGrant amount;

  bool is_admin_access() const { return amount.milli == MilliGpu(); }
  bool operator==(const ClaimedDevice&) const = default;
};

// The devices of Kerf's DRA driver that a ResourceClaim has been allocated.
struct AllocatedClaim {
  std::string name;  // "namespace/name".
  std::vector<ClaimedDevice> devices;

  // How much of one device the claim holds, summed over its requests.
  GpuGrant usage_of(const std::string& uuid) const;
  bool operator==(const AllocatedClaim&) const = default;
};

// Whether a claim's UID is safe to use in the name of a file and of a CDI device.
bool is_plain_uid(std::string_view uid);

// The ResourceClaims that have been prepared on this node, which are kept in a file. Nothing else
// records who holds their GPUs, so a change that cannot be written is not made. Not thread-safe.
class PreparedClaimStore {
 public:
  // The kubelet unprepares a claim within a minute of its last pod, unless it has forgotten it.
  static constexpr Millis kTimeToBeAbandoned{300'000};

  // Loads the file. The store is empty if the file is missing. A file that cannot be read is logged
  // and renamed, never deleted.
  void open(std::string path);

  Result<> record(const std::string& uid, const AllocatedClaim& claim);
  Result<> erase(const std::string& uid);

  // How much of one device the claims hold together, not counting the claim `except_uid`.
  GpuGrant usage_of(const std::string& uuid, const std::string& except_uid = "") const;

  // Returns the UIDs of the claims that no unfinished pod has named in any call for the last
  // kTimeToBeAbandoned. That time starts over whenever `node_pods` is not current.
  std::vector<std::string> find_abandoned(const NodePods& node_pods, Millis now);

  const std::map<std::string, AllocatedClaim>& by_uid() const { return claims_; }

 private:
  void decode(const Json& root);
  Result<> replace_with(std::map<std::string, AllocatedClaim> claims);

  std::string path_;
  std::map<std::string, AllocatedClaim> claims_;
  std::map<std::string, Millis> unnamed_since_;
};

}  // namespace kerf
