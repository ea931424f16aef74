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

// Follows a cluster as its scheduler does, with read access alone, to take snapshots of it.
//
// It needs to list nodes and pods. Any other kind that it may not read counts as empty, with a
// warning.
class ClusterMirror {
 public:
  // `scheduler` is the NAMESPACE/NAME of its Lease, after which its ConfigMaps are named. If that
  // is empty, it looks where the chart and the flags' defaults put it.
  ClusterMirror(ApiClient& api, const std::string& scheduler);

  // Polls until it is current, and fails if a request does. A busy server is asked again, as
  // often as ApiClient::read() would.
  Result<> catch_up();
  // Polls once. A request that fails is repeated later.
  void poll(Millis timeout);
  bool is_current() const;
  // Grows with each change.
  std::uint64_t version() const { return version_; }

  Snapshot snapshot();
  Warnings take_warnings() { return std::exchange(warnings_, {}); }

 private:
  void warn_of_forbidden(const std::string& path);
  Reflector::Options priority_class_options();
  // The data of one of the scheduler's ConfigMaps; empty if there is none.
  std::string fetch_saved(const std::string& scheduler, const std::string& subject);
  void read_saved_state();

  ApiClient* api_;
  std::vector<std::string> schedulers_;
  ClusterView view_;
  Informers informers_;
  Reflector priority_class_reflector_;  // The scheduler does not watch this kind.
  std::vector<Reflector*> reflectors_;  // Those of the informers, and the one above.
  ObservedState observed_;
  std::map<std::string, PriorityClass> priority_classes_;
  Snapshot saved_;  // The settings, and what was learnt.
  std::optional<Millis> saved_read_at_;
  std::uint64_t version_ = 0;
  std::set<std::string> warned_of_;
  Warnings warnings_;
};

}  // namespace kerf
