#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "node/ledger/allocation_store.h"

namespace kerf {

struct ClaimedDevice {
  std::string request;  // As a container names it, so without any subrequest.
  // A whole GPU is 1,000 thousandths and all its memory, and admin access is nothing of either.
  GpuGrant amount;

  bool is_admin_access() const { return amount.milli == MilliGpu(); }
  bool operator==(const ClaimedDevice&) const = default;
};

// What a ResourceClaim has been allocated of Kerf's driver.
struct AllocatedClaim {
  std::string name;  // "namespace/name".
  std::vector<ClaimedDevice> devices;

  GpuGrant usage_of(const std::string& uuid) const;
  bool operator==(const AllocatedClaim&) const = default;
};

// A claim's UID goes into the names of a file and of CDI devices.
bool is_plain_uid(std::string_view uid);

// The claims that have been prepared, kept in a file. Nothing else says who holds their GPUs, so a
// change that cannot be written is not made.
class PreparedClaimStore {
 public:
  // The kubelet unprepares a claim within a minute of its last pod, unless it has forgotten it.
  static constexpr Millis kTimeToBeAbandoned{300'000};

  // Empty if there is no file. One that cannot be read is logged and renamed, never deleted.
  void open(std::string path);

  Result<> record(const std::string& uid, const AllocatedClaim& claim);
  Result<> erase(const std::string& uid);

  // What the claims hold of a GPU together.
  GpuGrant usage_of(const std::string& uuid, const std::string& except_uid = "") const;

  // The UIDs of those that no pod of the node has named in any call for kTimeToBeAbandoned.
  std::vector<std::string> find_abandoned(const NodePods& node_pods, Millis now);

  const std::map<std::string, AllocatedClaim>& by_uid() const { return claims_; }

 private:
  Result<> read();
  Result<> replace_with(std::map<std::string, AllocatedClaim> claims);

  std::string path_;
  std::map<std::string, AllocatedClaim> claims_;
  std::map<std::string, Millis> unnamed_since_;
};

}  // namespace kerf
