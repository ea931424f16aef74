#pragma once

#include <string>

#include "cli/flags.h"
#include "k8s/client/kubeconfig.h"

namespace kerf {

// The --kubeconfig and --context flags, shared by every command that talks to an API server.
class ClusterFlags {
 public:
  // Starts the group "Cluster", to which the caller may add flags of its own.
  void declare(Flags& flags) {
    flags.group("Cluster");
    flags.text("--kubeconfig", "FILE", kubeconfig_,
               "The kubeconfig file. By default, Kerf tries $KUBECONFIG, then the pod's service "
               "account, then ~/.kube/config.");
    flags.text("--context", "NAME", context_,
               "The kubeconfig context to use. By default, the current context.");
  }

  Result<ClusterAccess> access() const { return find_cluster_access(kubeconfig_, context_); }

 private:
  std::string kubeconfig_;
  std::string context_;
};

}  // namespace kerf
