#pragma once

#include <string>
#include <vector>

#include "controlplane/webhook/certificate.h"
#include "k8s/client/api_client.h"

namespace kerf {

struct RotationOptions {
  std::string name_space;
  std::string secret;         // It must exist, and may be empty.
  std::string configuration;  // The name of both the mutating and the validating one.
  std::vector<std::string> hosts;
  Millis period;
};

// Returns the certificate to serve, after doing what is due. Any number of replicas may call it.
//
// The Secret holds three: the previous, the current and the next, and the API server is told to
// trust them all. Each period they move up by one. So a certificate is trusted for a whole period
// before any replica serves it and after the last has stopped, and no call ever fails for a change.
Result<KeyPair> rotate_certificates(ApiClient& api, const RotationOptions& options);

}  // namespace kerf
