#pragma once

#include <string>

#include "cli/flags.h"
#include "k8s/client/kubeconfig.h"

namespace kerf {

// The --kubeconfig and --context flags, shared by every command that talks to an API server.
class ClusterFlags {
 public:
  void declare(Flags& flags) {
    flags.text("--kubeconfig", "FILE", kubeconfig_,
               "By default $KUBECONFIG, the pod's service account, or ~/.kube/config");
    flags.text("--context", "NAME", context_, "By default, the kubeconfig's current context");
  }

  Result<ClusterAccess> access() const { return find_cluster_access(kubeconfig_, context_); }

 private:
  std::string kubeconfig_;
  std::string context_;
};

}  // namespace kerf
