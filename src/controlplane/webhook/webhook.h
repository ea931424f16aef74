#pragma once

#include <atomic>
#include <functional>
#include <string>

#include "controlplane/webhook/certificate.h"
#include "controlplane/webhook/pod_review.h"
#include "k8s/client/api_client.h"

namespace kerf {

// Where the webhook's TLS certificate comes from: files, or rotate_certificates().
struct CertificateSource {
  std::function<Result<KeyPair>()> fetch;
  Millis every;                    // The interval between calls of `fetch`.
  bool must_work_at_once = false;  // Whether the webhook exits if the first fetch fails.
};

// The webhook's access to the cluster.
struct WebhookCluster {
  ApiClient* api = nullptr;         // Null if the webhook has no credentials for its cluster.
  bool applies_profiles = false;    // Whether /colocate applies the cluster's ColocationProfiles.
  ApiClient* review_api = nullptr;  // A second client, for the thread that answers reviews.
};

// Runs the admission webhook. It serves POST /mutate, /validate and /colocate, the probes and the
// metrics over TLS, until `stop` is set.
Result<> run_webhook(const std::string& address, const WebhookOptions& options,
                     const CertificateSource& certificates, WebhookCluster cluster,
                     const std::atomic<bool>& stop);

}  // namespace kerf
