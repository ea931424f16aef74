#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/recurring_problem.h"
#include "k8s/client/reflector.h"
#include "node/dra/resource_slices.h"

namespace kerf {

// Keeps the ResourceSlices of the node's pool true. It watches them, since the kubelet deletes them
// when it starts.
//
// An API server drops the fields of a feature that it has turned off. So a slice is never compared
// with what is wanted: it is right for as long as it is as the last write left it.
class SlicePublisher {
 public:
  SlicePublisher(Api& api, std::string node_name) : api_(&api), node_name_(std::move(node_name)) {}
  SlicePublisher(const SlicePublisher&) = delete;
  SlicePublisher& operator=(const SlicePublisher&) = delete;
  ~SlicePublisher();

  // Until the first call, the slices are left as they are.
  void publish(PoolState pool);

  // Starts the requests that are due.
  void pump();

  // Whether the cluster has the API, and lets the agent use it.
  bool has_access() const { return watch_.has_value(); }
  bool has_slices() const { return !seen_.empty(); }

 private:
  struct Stored {
    std::string spec_version;  // Changes whenever the spec does.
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
  std::vector<std::string> wanted_;             // The devices of each slice.
  std::map<std::string, Stored> seen_;          // By name, as are the next two.
  std::map<std::string, std::string> written_;  // The editions that have what is wanted.
  std::map<std::string, HttpClient::CallId> requests_;
  bool has_changed_ = false;     // What is wanted, since the last writes were sent.
  std::int64_t generation_ = 0;  // The highest that the pool has had.
  int attempts_ = 0;
  Millis not_before_;
  bool lacks_sharing_ = false;
  RecurringProblem problem_;
};

}  // namespace kerf
