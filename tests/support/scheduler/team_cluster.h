#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "k8s/workloads/workload_tracker.h"
#include "model/refusal.h"
#include "scheduler/engine.h"

namespace kerf::test {

// Builders of manifests. Arguments called `labels`, `spec` or `more` are the contents of YAML maps.
std::string GpuNode(const std::string& name, int gpus, const std::string& labels = "",
                    const std::string& model = "T4");
std::string AQueue(const std::string& name, const std::string& spec);

struct PodYaml {
  std::string name;
  std::string limits = "nvidia.com/gpu: 1";
  std::string labels;
  std::string annotations;
  std::string spec;
  std::string metadata;

  PodYaml& gpus(int count) { return asking("nvidia.com/gpu: " + std::to_string(count)); }
  PodYaml& share(int milli) { return asking("kerf.dev/gpu-milli: " + std::to_string(milli)); }
  PodYaml& asking(std::string what) {
    limits = std::move(what);
    return *this;
  }
  PodYaml& label(const std::string& more) {
    labels += more + ", ";
    return *this;
  }
  PodYaml& note(const std::string& more) {
    annotations += more + ", ";
    return *this;
  }
  PodYaml& with(const std::string& more) {
    spec += more + ", ";
    return *this;
  }
  PodYaml& in(const std::string& queue) { return label("kerf.dev/queue: " + queue); }
  PodYaml& priority(int value) { return with("priority: " + std::to_string(value)); }
  PodYaml& lasting(const std::string& time) { return note("kerf.dev/run-time: " + time); }
  PodYaml& of_namespace(const std::string& one) {
    metadata += "namespace: " + one + ", ";
    return *this;
  }
  // Makes the pod use the ResourceClaim of this name instead of any other GPUs.
  PodYaml& claiming(const std::string& claim) {
    return asking("").with("resourceClaims: [{name: c, resourceClaimName: " + claim + "}]");
  }
  PodYaml& owned_by(const std::string& kind, const std::string& owner,
                    const std::string& api_version = "");
  PodYaml& gang(const std::string& gang_name, int size);

  std::string yaml() const;
  // The manifests of `count` copies, named NAME-0, NAME-1 and so on.
  std::vector<std::string> times(int count) const;
};

inline PodYaml P(std::string name) { return {std::move(name)}; }

// An Engine with a clock, and a driver that stores what an API server would. An evicted pod stays
// until the test ends it.
class TeamCluster {
 public:
  explicit TeamCluster(const std::vector<std::string>& objects,
                       EngineOptions options = {"best-fit"},
                       const WorkloadKinds& kinds = WorkloadKinds::built_in());

  // Each call that changes the cluster steps the engine until it has nothing more to do.
  void apply(const std::vector<std::string>& objects);
  void apply(std::initializer_list<std::string> objects) { apply(std::vector(objects)); }
  void apply(const PodYaml& pod) { apply(std::vector{pod.yaml()}); }
  // Removes the pod of this name, and those named NAME-0, NAME-1 and so on.
  void end(const std::string& name);
  // Works like end(), but the pods have failed instead of succeeding.
  void fail(const std::string& name);
  void end_the_evicted();
  void wait(int seconds);
  void tell(Event event);
  Millis now() const { return now_; }
  // The bound pods that end(name) would remove report a checkpoint.
  void save_checkpoint(const std::string& name);
  // Replaces the engine with a new one that is given the stored objects. Binds in flight are lost.
  void change_leader();

  // The binds of these pods fail, or stay in flight, until the function is called without their
  // names. The end of a delayed reservation is not stored either.
  void refuse_binds_of(std::set<std::string> names) { refused_ = std::move(names); }
  void delay_binds_of(std::set<std::string> names) { delayed_ = std::move(names); }

  // From now on the steps are bounded, as the live scheduler's are.
  void bound_steps(std::size_t max_attempts, std::uint64_t work_per_phase) {
    max_attempts_ = max_attempts;
    work_per_phase_ = work_per_phase;
  }
  // The work of each step so far, and the step in which a pod was bound.
  const std::vector<std::uint64_t>& work_by_step() const { return work_by_step_; }
  std::size_t bound_in_step(const std::string& name) const { return pods_.at(name).bound_in_step; }

  // How many of the pods that end(name) would remove are bound. Evicted pods do not count.
  int running(const std::string& name) const;
  bool has_a_node(const std::string& name) const {
    return pods_.contains(name) && pods_.at(name).bound_pod;
  }
  std::set<std::string> nodes_of(const std::string& name) const;
  // Returns "NODE:GPUS" or "waits: WHY". For a reservation it may also be "used", "expired" or
  // "reclaimed".
  std::string state(const std::string& name) const { return pods_.at(name).state; }
  Reason reason(const std::string& name) const { return pods_.at(name).why.reason; }
  const kerf::Refusal& refusal(const std::string& name) const { return pods_.at(name).why; }
  // The names of all pods that have been evicted so far.
  const std::set<std::string>& evicted() const { return evicted_; }
  EvictionCause cause_of(const std::string& evicted) const { return pods_.at(evicted).cause; }
  // The time until the eviction that the pod has been warned of, if it has.
  std::optional<int> seconds_of_notice(const std::string& name) const;

  // claim() returns the stored ResourceClaim, and devices_of() its devices as "POOL/DEVICE", in the
  // order of its requests.
  const ResourceClaim& claim(const std::string& name) const {
    return claims_.at("default/" + name);
  }
  std::vector<std::string> devices_of(const std::string& name) const;

  // The UUIDs or PlacementIds of a bound pod's GPUs.
  const std::vector<std::string>& gpus_of(const std::string& name) const {
    return pods_.at(name).bound_pod->gpu_uuids;
  }
  const Pod& pod(const std::string& name) const { return pods_.at(name).pod; }
  PodId id_of(const std::string& name) const { return pods_.at(name).id; }
  QueueReport queue(const std::string& name);
  std::optional<QueuePosition> position_of(const std::string& name);
  MilliGpu free_gpu() const;
  Engine& engine() { return *engine_; }

 private:
  struct Stored {
    PodId id;
    Pod pod;
    std::optional<BoundPod> bound_pod;
    std::string state;
    kerf::Refusal why;
    bool is_evicted = false;
    std::size_t bound_in_step = 0;
    bool is_tracked = false;
    EvictionCause cause = EvictionCause::kPriority;
    std::optional<Millis> evict_at;
  };

  std::vector<std::string> named(const std::string& name) const;
  void read(const std::string& object);
  void run_until_idle();
  void announce(const std::string& name);
  void follow_workloads();
  void remove(const std::string& name);
  void release(ResourceClaim& claim, const std::vector<std::string>& users);
  void edit_bound_pod(const std::string& name, const std::function<void(SchedulingPolicy&)>& edit);
  void carry_out(const Action& action);
  void bind(const action::Bind& bind, Stored& stored);

  EngineOptions options_;
  std::optional<Engine> engine_;
  WorkloadTracker workloads_;
  Millis now_;
  std::vector<Event> events_;
  std::vector<Event> nodes_and_objects_;
  std::map<std::string, Stored> pods_;
  std::map<std::string, ResourceClaim> claims_;
  std::vector<std::string> names_;  // Indexed by PodId.
  std::set<std::string> refused_;
  std::set<std::string> delayed_;
  std::set<std::string> evicted_;
  std::size_t max_attempts_ = Engine::kAllAttempts;
  std::uint64_t work_per_phase_ = Engine::kWorkPerPhase;
  std::vector<std::uint64_t> work_by_step_;
};

// The GPU amount in one field of a QueueReport, in whole GPUs.
double GpusIn(const Quantities& amounts);

}  // namespace kerf::test
