#pragma once

#include <span>
#include <string>

#include "base/error.h"
#include "infra/http/http_client.h"
#include "k8s/client/credential_plugin.h"

namespace kerf {

// Where an API server is, and how to authenticate to it. An ApiClient is made from this.
struct ClusterAccess {
  HttpEndpoint endpoint;
  std::string token;
  std::string token_file;  // It is read again from time to time, since tokens rotate.
  std::optional<CredentialPlugin> plugin;
  std::string name_space;  // The context's namespace, which may be empty.
};

// Merges the kubeconfig files, and reads `context`, or the current context if that is empty. As
// with kubectl, the first file to define a name wins.
Result<ClusterAccess> read_kubeconfig(std::span<const std::string> paths, std::string context);

// Reads a pod's in-cluster configuration. `folder` holds the files `token` and `ca.crt`, and `host`
// may be an IPv6 address.
Result<ClusterAccess> read_service_account(const std::string& folder, const std::string& host,
                                           const std::string& port);

// Uses the first of these that exists: `kubeconfig`, $KUBECONFIG, the pod's service account,
// ~/.kube/config. The service account is skipped if a `context` is given.
Result<ClusterAccess> find_cluster_access(const std::string& kubeconfig,
                                          const std::string& context);

// Trims a token, and checks that it is safe to put in a header. An error names `source`, and never
// shows the token.
Result<std::string> clean_token(std::string_view token, std::string_view source);

}  // namespace kerf
