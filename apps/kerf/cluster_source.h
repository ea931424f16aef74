#pragma once

#include <optional>
#include <string>

#include "kerf/cluster_flags.h"
#include "tools/explain/command_output.h"
#include "tools/explain/dry_run.h"
#include "tools/operate/cluster_mirror.h"

namespace kerf {

// Where an operator's command gets its cluster from: the API server, or a file.
class ClusterSource {
 public:
  void declare(Flags& flags);

  bool is_a_file() const { return !file_.empty(); }
  const std::string& file() const { return file_; }
  // Empty unless -n was given.
  const std::string& name_space() const { return name_space_; }
  // The same, or else the kubeconfig's, or else "default".
  const std::string& default_namespace() const {
    return name_space_.empty() ? context_namespace_ : name_space_;
  }
  Result<ClusterAccess> access() const { return cluster_.access(); }

  // The pod that a user means by NAME, NAMESPACE/NAME or kubectl's pod/NAME, as its id in a Trial.
  Result<PodId> find_pod(const Snapshot& snapshot, const std::string& text) const;

  // Prints its warnings.
  Result<Snapshot> snapshot();
  Result<> connect();
  // These REQUIRE: connect() has succeeded.
  ApiClient& api() { return *api_; }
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

// How an Answer is printed.
class OutputFlags {
 public:
  void declare(Flags& flags);
  Result<> print(const CommandOutput& output) const;

 private:
  std::string format_ = "table";
  bool shows_all_rows_ = false;
};

}  // namespace kerf
