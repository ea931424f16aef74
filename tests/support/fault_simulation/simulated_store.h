#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "infra/http/http_client.h"
#include "k8s/json/json.h"
#include "k8s/objects/gpus_annotation.h"
#include "support/fault_simulation/simulated_node.h"

namespace kerf::test {

// A faultless API server for nodes, pods, reservations, a few other kinds and one Lease. It checks
// every bind against simple sums of its own, and each node's kubelet admits or refuses the pods
// that are bound to it. A failed check is recorded as a violation().
class SimulatedStore {
 public:
  struct PodSpec {
    int cores = 0;
    int gpus = 0;
    int milli = 1000;  // The share of each GPU.
    bool host_port = false;
    std::string queue;
    std::string gang;
    int gang_size = 0;
    int priority = 0;
    bool guarded = false;         // The disruption budget covers it.
    bool is_reservation = false;  // It is a Reservation for the guarded pods.
    bool by_claim = false;        // It asks for its GPUs in a ResourceClaim of its own.
    bool by_model = false;        // It asks for whole GPUs under the name of their model.
    int batch_cpu = 0;
  };

  struct StoredPod {
    PodSpec spec;
    std::string uid;
    std::string node;
    std::string annotation;
    std::string binding_record;
    std::vector<int> gpus;
    bool terminating = false;
    std::string phase;  // Only a reservation has one.
    std::size_t version = 0;

    bool holds_room() const {
      return !node.empty() && (!spec.is_reservation || phase == "Available");
    }
  };

  // One line of the watch of a collection.
  struct Change {
    std::string collection;
    std::string line;
  };

  // If `fenced`, a bind must carry the Lease's latest term, as the chart's admission policy
  // demands.
  SimulatedStore(bool fenced, std::uint64_t seed) : fenced_(fenced), seed_(seed) {}

  // Lets the nodes see their updates, admit pods and report. It is the only call that moves time.
  void run_nodes(Millis now);

  void put_node(const std::string& name);
  void remove_node(const std::string& name);
  // Replaces any pod of that name.
  void create_pod(const std::string& name, PodSpec spec);
  void remove_pod(const std::string& name);

  // Deletes the claims whose pods have gone, as Kubernetes eventually does.
  void collect_claims();

  // `body` is the inside of a JSON object.
  void put_object(const std::string& collection, const std::string& name, const std::string& body);
  void put_queue(const std::string& name, int guarantee, int limit);
  // Publishes what the node's agent has measured to be free for batch pods, in thousandths of a
  // core.
  void put_usage(const std::string& node, int batch_cpu);
  // Sets whether the disruption budget allows any eviction of the guarded pods.
  void set_budget(bool is_open);

  // Answers any request but a watch.
  HttpResponse handle(const HttpRequest& request);

  // Returns every change. Resource version N is the state after the first N - 1 of them.
  const std::vector<Change>& history() const { return history_; }

  const std::optional<std::string>& violation() const { return violation_; }
  // Returns a pending pod that would fit on some node, if there is one.
  std::optional<std::string> placeable_pod() const;
  // Returns the Node's allocatable amount of a resource.
  std::int64_t allocatable(const std::string& node, const std::string& resource) const;
  int binds() const { return binds_; }
  int evictions() const { return evictions_; }
  const std::map<std::string, StoredPod>& pods() const { return pods_; }
  // Returns a queue's use in thousandths of a GPU.
  int use_of(const std::string& queue, bool with_reservations) const;
  bool is_over_committed(const std::string& node, bool with_reservations) const;
  // Returns the body of the last write to a queue's status.
  std::string status_of_queue(const std::string& name) const;
  // Returns the gangs that have had all their members bound since they last had none.
  const std::set<std::string>& started_gangs() const { return started_gangs_; }

 private:
  static constexpr int kCores = 16;
  static constexpr int kGpus = SimulatedNode::kGpus;

  struct StoredNode {
    SimulatedNode machine;  // It runs on while its Node is gone.
    SimulatedNode::Report report;
    std::int64_t batch_cpu = 0;
    bool is_there = false;
    std::size_t version = 0;
  };

  struct Free {
    int cores = kCores;
    std::vector<int> milli = std::vector<int>(kGpus, 1000);
    int ports = 1;
  };

  struct StoredClaim {
    PodSpec spec;
    bool has_finalizer = false;
    std::string allocation;  // JSON.
    std::string user;
    std::string node;
    std::vector<int> gpus;
    std::size_t version = 0;
  };

  void announce_node(const std::string& name, const char* type);
  HttpResponse patch_node(const std::string& name, const Json& patch);
  void put_slice(const std::string& node);
  std::string put_claim(const std::string& name);
  HttpResponse patch_claim(const std::string& name, const Json& patch);
  void take_claimed_gpus(StoredPod& pod);

  HttpResponse list(const std::string& collection, const std::string& token);
  HttpResponse bind(const Json& binding);
  HttpResponse evict(const Json& eviction);
  HttpResponse patch_reservation(const std::string& name, const Json& patch);
  bool is_deposed(const std::string& term) const;
  void take_gpus(StoredPod& pod, const GpuGrants& grants);
  void announce_pod(const std::string& name, const char* type);
  HttpResponse use_lease(const HttpRequest& request);
  void announce(const std::string& collection, const char* type, const std::string& object);
  std::string node_json(const std::string& name) const;
  std::string pod_json(const std::string& name) const;
  Free free_on(const std::string& node, bool with_reservations = false) const;

  bool fenced_;
  std::uint64_t seed_;
  Millis now_;
  JsonDocument document_;
  std::vector<Change> history_;
  std::map<std::string, StoredNode> nodes_;
  std::map<std::string, StoredPod> pods_;
  std::map<std::string, std::string> pages_;  // By the token that continues a list.
  std::string lease_holder_;
  int lease_version_ = 0;
  int lease_transitions_ = 0;
  std::map<std::string, std::map<std::string, std::string>> objects_;  // By collection and name.
  std::map<std::string, int> limits_;
  std::map<std::string, std::string> statuses_;
  std::set<std::string> started_gangs_;
  bool budget_is_open_ = true;
  std::map<std::string, StoredClaim> claims_;  // By the UID of their pod.
  int binds_ = 0;
  int evictions_ = 0;
  std::optional<std::string> violation_;
};

// Returns the value of a parameter in a path's query.
std::string Parameter(const std::string& path, const std::string& name);

}  // namespace kerf::test
