#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "k8s/client/api_client.h"
#include "k8s/informers/informers.h"
#include "sim/trace/warnings.h"
#include "tools/snapshot/snapshot.h"

namespace kerf {

// Watches a cluster with the scheduler's informers, so that the operator's commands can take
// snapshots of it. It never writes.
//
// It must be allowed to list nodes and pods. Any other kind that it may not list counts as empty,
// with a warning.
class ClusterMirror {
 public:
  // `scheduler` is the NAMESPACE/NAME of the scheduler's Lease, after which its ConfigMaps are
  // named. If it is empty, the mirror tries the chart's default and then the flags' default.
  ClusterMirror(ApiClient& api, const std::string& scheduler);

  // Polls until the mirror is current, and fails if a request does. A busy server is asked again,
  // as often as ApiClient::read() would.
  Result<> catch_up();
  // Polls once. A request that fails is repeated later.
  void poll(Millis timeout);
  bool is_current() const;
  // A sentence about why the mirror is not current. It is empty while no request is failing.
  std::string problem() const;
  // The warnings about the kinds that it may not list just now.
  Warnings missing_kinds() const;
  // Returns a number that grows with each change that poll() sees.
  std::uint64_t version() const { return version_; }

  // Returns the cluster as it is known, with the settings and the state that its scheduler has
  // saved.
  Snapshot snapshot();
  Warnings take_warnings() { return std::exchange(warnings_, {}); }

 private:
  void warn_of_forbidden(const std::string& path);
  // The kinds of owner that the scheduler was configured with.
  WorkloadKinds fetch_workload_kinds();
  // Returns the data of one of the scheduler's ConfigMaps, or an empty string if there is none.
  std::string fetch_saved(const std::string& scheduler, const std::string& subject);
  void read_saved_state();

  ApiClient* api_;
  std::vector<std::string> schedulers_;  // The NAMESPACE/NAMEs to try, in order.
  Warnings warnings_;
  WorkloadKinds workload_kinds_;
  ClusterView view_;
  Informers informers_;
  std::vector<Reflector*> reflectors_;
  ObservedState observed_;
  Snapshot saved_;  // Only the scheduler's settings and what it has learned.
  std::optional<Millis> saved_read_at_;
  std::uint64_t version_ = 0;
  std::set<std::string> warned_of_;
  std::map<std::string, Millis> forbidden_at_;  // By path, when a list was last refused.
};

}  // namespace kerf
