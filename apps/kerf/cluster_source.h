#pragma once

#include <optional>
#include <string>

#include "kerf/cluster_flags.h"
#include "tools/explain/command_output.h"
#include "tools/operate/cluster_mirror.h"
#include "tools/snapshot/dry_run.h"

namespace kerf {

// Gives an operator's command, such as `top` or `explain`, the cluster's state. The flags choose
// between a live API server and a snapshot file.
class ClusterSource {
 public:
  // `namespace_help` says what -n means to the command.
  void declare(Flags& flags, const std::string& namespace_help);

  bool is_a_file() const { return !file_.empty(); }
  const std::string& file() const { return file_; }
  // Returns the value of -n, which is empty if the flag was not given.
  const std::string& name_space() const { return name_space_; }
  // Returns the namespace of objects that name none: that of -n, else that of the kubeconfig's
  // context once connected, else "default".
  const std::string& default_namespace() const {
    return name_space_.empty() ? context_namespace_ : name_space_;
  }
  Result<ClusterAccess> access() const { return cluster_.access(); }

  // Finds a pod given as NAME, NAMESPACE/NAME or kubectl's pod/NAME. Returns the id that the pod
  // has in a DryRun of `snapshot`.
  Result<PodId> find_pod(const Snapshot& snapshot, const std::string& text) const;

  // Reads the current state from the file or the cluster, and prints any warnings.
  Result<Snapshot> snapshot();
  // Connects to the API server and waits for the initial lists. Later calls do nothing.
  Result<> connect();
  // REQUIRES: connect() has succeeded.
  ApiClient& api() { return *api_; }
  // REQUIRES: connect() has succeeded.
  ClusterMirror& mirror() { return *mirror_; }

 private:
  ClusterFlags cluster_;
  std::string file_;
  std::string name_space_;
  std::string context_namespace_ = "default";
  std::string scheduler_;
  std::optional<ApiClient> api_;
  std::optional<ClusterMirror> mirror_;
};

// The --output and --all flags, which choose how a CommandOutput is printed.
class OutputFlags {
 public:
  void declare(Flags& flags);
  Result<> print(const CommandOutput& output) const;

 private:
  std::string format_ = "table";
  bool shows_all_rows_ = false;
};

}  // namespace kerf
