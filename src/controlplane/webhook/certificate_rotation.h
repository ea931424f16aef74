#pragma once

#include <string>
#include <vector>

#include "controlplane/webhook/certificate.h"
#include "k8s/client/api_client.h"

namespace kerf {

struct RotationOptions {
  std::string name_space;
  std::string secret;         // The Secret must exist, but may be empty.
  std::string configuration;  // Names both the mutating and the validating configuration.
  std::vector<std::string> hosts;
  Millis period;  // The time between rotations.
};

// Rotates the webhook's certificates if that is due, publishes them as the CA bundle of the webhook
// configurations, and returns the one to serve. Any number of replicas may call it.
//
// The Secret holds the previous, the current and the next certificate, and the API server trusts
// all three. In each period they move up by one. A certificate is therefore trusted for a whole
// period before any replica serves it, and for a period after the last one has stopped, so a
// rotation never makes a request fail.
Result<KeyPair> rotate_certificates(ApiClient& api, const RotationOptions& options);

}  // namespace kerf
