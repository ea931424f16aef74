#pragma once

#include <string>
#include <vector>

#include "base/error.h"

namespace kerf {

// A ResourceClaim, as the kubelet names it.
struct ClaimReference {
  std::string name_space;
  std::string name;
  std::string uid;
};

// It goes to each container that names its request, or the claim as a whole.
struct PreparedDevice {
  std::string request;
  std::string pool;
  std::string name;
  std::string cdi_device;
};

// Answers the kubelet's calls to a DRA driver. It is called from many threads. The kubelet repeats
// a call that has failed, and may repeat one that has not.
class DraPluginApi {
 public:
  DraPluginApi() = default;
  DraPluginApi(const DraPluginApi&) = delete;
  DraPluginApi& operator=(const DraPluginApi&) = delete;
  virtual ~DraPluginApi() = default;

  // For the first of the node's pods that uses the claim, and after the last.
  virtual Result<std::vector<PreparedDevice>> prepare(const ClaimReference& claim) = 0;
  virtual Result<> unprepare(const ClaimReference& claim) = 0;
};

}  // namespace kerf
