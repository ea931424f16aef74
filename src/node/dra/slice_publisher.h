#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/recurring_problem.h"
#include "k8s/client/reflector.h"
#include "node/dra/resource_slices.h"

namespace kerf {

// Keeps the node's ResourceSlices up to date on the API server. It also watches them, because the
// kubelet deletes them when it starts.
//
// An API server drops the fields of a feature that is turned off, so a stored slice may never equal
// the wanted one. A slice therefore counts as correct for as long as it is unchanged since this
// publisher wrote it.
class SlicePublisher {
 public:
  SlicePublisher(Api& api, std::string node_name) : api_(&api), node_name_(std::move(node_name)) {}
  SlicePublisher(const SlicePublisher&) = delete;
  SlicePublisher& operator=(const SlicePublisher&) = delete;
  ~SlicePublisher();

  // Sets what the slices should say. Until the first call, existing slices are left alone.
  void publish(PoolState pool);

  // Starts the requests that are due.
  void pump();

  // Whether the cluster has the ResourceSlice API and lets the agent use it.
  bool has_access() const { return watch_.has_value(); }
  bool has_slices() const { return !seen_.empty(); }

 private:
  struct Stored {
    std::string spec_version;  // The slice's UID and generation.
    std::string resource_version;
  };

  void probe();
  void on_probe(const HttpResponse& response);
  bool is_as_written() const;
  void write_pool();
  HttpRequest request_for(const std::string& name, const std::string& devices) const;
  void on_written(const std::string& name, const HttpRequest& request,
                  const HttpResponse& response);
  void send(const std::string& key, const HttpRequest& request, HttpClient::Callback on_done);
  std::string selector() const;

  Api* api_;
  std::string node_name_;
  std::optional<Reflector> watch_;
  std::optional<PoolState> pool_;
  std::vector<std::string> wanted_;     // The devices of each slice.
  std::map<std::string, Stored> seen_;  // The slices on the API server, by name.
  // The spec version that the last successful write gave each slice, by name.
  std::map<std::string, std::string> written_;
  // The requests in flight, by the name of their slice.
  std::map<std::string, HttpClient::CallId> requests_;
  // Whether the wanted slices have changed since the last writes were sent.
  bool has_changed_ = false;
  std::int64_t generation_ = 0;  // The highest generation that the pool has had.
  int attempts_ = 0;
  Millis not_before_;
  // Whether the API server dropped the fields of DRAConsumableCapacity.
  bool lacks_sharing_ = false;
  RecurringProblem problem_;
};

}  // namespace kerf
