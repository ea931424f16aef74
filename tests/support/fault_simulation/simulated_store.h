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
// every bind with a plain scan, and each node's kubelet admits or refuses the pods that are bound
// to it. A failed check is recorded as a violation().
//
// A scheduler cannot be blamed for a change that it may not have seen yet, such as a GPU that has
// just vanished. Until it must have seen it, its pods only have to fit beside each other.
class SimulatedStore {
 public:
  static constexpr int kAnyNumber = 99;
  // How long a change may take to reach a scheduler on a network without faults, and a bind that
  // was decided before that to reach the kubelet.
  static constexpr Millis kNewsDelay{5000};

  // Something that has happened to a pod or a reservation.
  struct Record {
    enum class Kind : std::uint8_t { kBound, kEvicted, kMigrated, kRefused, kEnded };

    Kind kind;
    Millis at;
    std::string name;
    StoredPod pod;
    bool is_of_incomplete_gang = false;  // Its gang had not started, or has lost a member.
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

  // From that time on, the schedulers learn of every change within kNewsDelay.
  void set_reliable_from(Millis time) { reliable_from_ = time; }
  Millis reliable_from() const { return reliable_from_; }

  // A node that was put before keeps its GPUs and its zone.
  void put_node(const std::string& name, int gpus = SimulatedNode::kGpus,
                const std::string& zone = "east", bool has_mig = false);
  void remove_node(const std::string& name);
  void set_gpu(const std::string& node, int gpu, GpuHealth health);
  void set_cores(const std::string& node, int cores);
  // Replaces any pod of that name.
  void create_pod(const std::string& name, PodSpec spec);
  void remove_pod(const std::string& name);
  // Evicts a pod as `kerf defrag` would. Returns false if the disruption budget forbids it.
  bool evict_for_migration(const std::string& name);

  // Deletes the claims whose pods have gone, as Kubernetes eventually does.
  void collect_claims();

  // `body` is the inside of a JSON object.
  void put_object(const std::string& collection, const std::string& name, const std::string& body);
  void put_queue(const std::string& name, int guarantee, int limit) {
    put_queue(name, {guarantee, limit});
  }
  void put_queue(const std::string& name, const StoredQueue& queue);
  void put_window(const std::string& node, Millis start, Millis length);
  void set_fair_share(bool preempts) { cluster_.preempts_for_fair_share = preempts; }
  void save_checkpoint(const std::string& pod);
  // The next measurement of the pod's node shows it.
  void set_idle(const std::string& pod, bool is_idle);
  // Publishes what the node's agent has measured to be free for batch pods, in thousandths of a
  // core.
  void put_usage(const std::string& node, int batch_cpu);
  // Sets how many of the guarded pods the disruption budget lets terminate at a time.
  void set_budget(int at_a_time);
  int budget() const { return budget_; }

  // Answers any request but a watch.
  HttpResponse handle(const HttpRequest& request);

  // Returns every change. Resource version N is the state after the first N - 1 of them.
  const std::vector<Change>& history() const { return history_; }

  const std::optional<std::string>& violation() const { return violation_; }
  const std::vector<Record>& records() const { return records_; }
  const ClusterState& cluster() const { return cluster_; }
  const std::string& lease_holder() const { return lease_holder_; }
  int lease_transitions() const { return lease_transitions_; }
  // Returns the Node's allocatable amount of a resource.
  std::int64_t allocatable(const std::string& node, const std::string& resource) const;
  int binds() const { return binds_; }
  int evictions() const { return evictions_; }  // By the schedulers.
  const std::map<std::string, StoredPod>& pods() const { return cluster_.pods; }
  // Returns a queue's use in thousandths of a GPU.
  int use_of(const std::string& queue, bool with_reservations) const;
  // Whether the pods that are where Kerf put them need more than the node had at first. If
  // `with_reservations`, the reservations that no pod has taken count too.
  bool is_over_committed(const std::string& node, bool with_reservations) const;
  // Returns the body of the last write to a queue's status.
  std::string status_of_queue(const std::string& name) const;
  // Returns the gangs that have had all their members bound since they last had none.
  const std::set<std::string>& started_gangs() const { return started_gangs_; }

 private:
  struct Machine {
    SimulatedNode node;            // It runs on while its Node is gone.
    SimulatedNode::Report report;  // What the store has of its report.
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

  void take_report(const std::string& name, Machine& machine);
  void on_incident(const std::string& node, const SimulatedNode::Incident& incident);
  void announce_node(const std::string& name, const char* type);
  HttpResponse patch_node(const std::string& name, const Json& patch);
  void put_slice(const std::string& node);
  std::string put_claim(const std::string& name);
  HttpResponse patch_claim(const std::string& name, const Json& patch);
  void take_claimed_gpus(StoredPod& pod);

  HttpResponse list(const std::string& collection, const std::string& token);
  HttpResponse bind(const Json& binding);
  void check_bind(const std::string& name, const StoredPod& pod);
  void check_rules(const std::string& name, const StoredPod& pod);
  void check_window(const std::string& name, const StoredPod& pod);
  void check_warning(const std::string& name, const StoredPod& pod);
  void check_notice(const std::string& name, const StoredPod& pod);
  void take_warning(const std::string& name, const Json& annotations);
  bool may_be_unseen(std::optional<Millis> changed_at) const;
  HttpResponse evict(const Json& eviction);
  bool terminate(const std::string& name, Record::Kind kind);
  int disruptions_allowed() const;
  void announce_budget();
  void record(Record::Kind kind, const std::string& name);
  HttpResponse patch_pod(const std::string& name, const Json& patch);
  HttpResponse patch_reservation(const std::string& name, const Json& patch);
  bool is_deposed(const std::string& term) const;
  void take_gpus(StoredPod& pod, const GpuGrants& grants);
  void announce_pod(const std::string& name, const char* type);
  HttpResponse use_lease(const HttpRequest& request);
  void announce(const std::string& collection, const char* type, const std::string& object);
  std::string node_json(const std::string& name) const;

  bool fenced_;
  std::uint64_t seed_;
  Millis now_;
  JsonDocument document_;
  std::vector<Change> history_;
  std::vector<Record> records_;
  ClusterState cluster_;
  std::map<std::string, Machine> machines_;
  Millis reliable_from_{std::int64_t{1} << 50};
  std::optional<Millis> domains_changed_at_;  // When a node or a foreign pod last came or went.
  std::optional<Millis> pod_left_at_;
  std::map<std::string, std::string> pages_;  // By the token that continues a list.
  std::string lease_holder_;
  int lease_version_ = 0;
  int lease_transitions_ = 0;
  std::map<std::string, std::map<std::string, std::string>> objects_;  // By collection and name.
  std::map<std::string, std::string> statuses_;
  std::set<std::string> started_gangs_;
  std::map<std::string, Millis> first_bound_at_;  // By gang.
  int budget_ = kAnyNumber;
  std::map<std::string, StoredClaim> claims_;  // By the UID of their pod.
  int binds_ = 0;
  int evictions_ = 0;
  std::optional<std::string> violation_;
};

// Returns the value of a parameter in a path's query.
std::string Parameter(const std::string& path, const std::string& name);

}  // namespace kerf::test
