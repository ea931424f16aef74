#pragma once

#include <span>
#include <string>

#include "base/error.h"
#include "infra/http/http_client.h"
#include "k8s/client/credential_plugin.h"

namespace kerf {

// Where an API server is, and how to prove who we are.
struct ClusterAccess {
  HttpEndpoint endpoint;
  std::string token;
  std::string token_file;  // Read again from time to time, since tokens rotate.
  std::optional<CredentialPlugin> plugin;
  std::string name_space;  // Of the context; may be empty.
};

// The current context, or `context` if given. As with kubectl, the first file to define a name
// wins.
Result<ClusterAccess> read_kubeconfig(std::span<const std::string> paths, std::string context);

// As a pod has it: `folder` holds the files `token` and `ca.crt`. `host` may be an IPv6 address.
Result<ClusterAccess> read_service_account(const std::string& folder, const std::string& host,
                                           const std::string& port);

// From the first of these that there is: `kubeconfig`, $KUBECONFIG, the pod's service account,
// ~/.kube/config. The service account is passed over if a `context` is given.
Result<ClusterAccess> find_cluster_access(const std::string& kubeconfig,
                                          const std::string& context);

// A token as it goes into a header. `source` is for the message, which never shows the token.
Result<std::string> clean_token(std::string_view token, std::string_view source);

}  // namespace kerf
