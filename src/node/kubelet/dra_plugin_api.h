#pragma once

#include <string>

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

}  // namespace kerf
