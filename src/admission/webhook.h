#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "admission/certificate.h"
#include "admission/pod_review.h"
#include "kube/api_client.h"

namespace kerf {

struct CertificateSource {
  std::function<Result<KeyPair>()> fetch;
  Millis every;
  bool must_work_at_once = false;
};

// Serves POST /mutate and /validate, the probes and the metrics over TLS, until `stop` is set. With
// `profiles_from`, /colocate applies that cluster's ColocationProfiles.
Result<> run_webhook(const std::string& address, const WebhookOptions& options,
                     const CertificateSource& certificates, ApiClient* profiles_from,
                     const std::atomic<bool>& stop);

}  // namespace kerf
