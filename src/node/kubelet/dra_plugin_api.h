#pragma once

#include <string>

namespace kerf {

// The values of the kubelet's DRA plugin API, as plain types that need no gRPC.

// Identifies a ResourceClaim in a call from the kubelet.
struct ClaimReference {
  std::string name_space;
  std::string name;
  std::string uid;
};

// One device of a prepared claim. The kubelet gives it to each container that names its request, or
// that names the claim as a whole.
struct PreparedDevice {
  std::string request;
  std::string pool;
  std::string name;
  std::string cdi_device;
};

}  // namespace kerf
