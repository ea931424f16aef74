// Tests the engine on a cluster that contradicts itself: GPUs vanish, nodes shrink, other
// schedulers overbook them, kubelets lag, and events come twice.

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "scheduler/engine.h"
#include "support/scheduler/arbitrary.h"
#include "support/scheduler/builders.h"

namespace kerf::test {
namespace {

constexpr const char* kWholeName = "whole";

std::string AnyNodeName() { return "n" + std::to_string(Between(0, 2)); }
std::string AnyApp() { return AnyOf<std::string>({"red", "blue"}); }
LabelSelector OfApp(const std::string& app) {
  return {{{"app", Requirement::Operator::kIn, {app}}}};
}

Node AnyUnsteadyNode(const std::string& name) {
  Node node = ANode(name).with_gpus(4).cores(AnyOf<int>({2, 8, 8}));
  std::erase_if(node.gpus, [](const Gpu& /*gpu*/) { return OneIn(4); });
  for (Gpu& gpu : node.gpus) {
    gpu.healthy = !OneIn(10);
    gpu.pools = {{GpuPool(), GpuPool::shares()}};
  }
  node.labels = Labels({{"host", name}, {"zone", AnyOf<std::string>({"east", "west"})}});
  node.gpu_resources[kWholeName] = {GpuPool(), Between(0, 4)};
  if (OneIn(2)) node.holders.emplace();
  return node;
}

Shared<Affinity> AnyRulesAboutApps() {
  const auto term = [] {
    return PodAffinityTerm{AnyOf<std::string>({"host", "zone"}), OfApp(AnyApp()), {"default"}};
  };
  Affinity affinity;
  if (OneIn(6)) affinity.pod_affinity = {term()};
  if (OneIn(5)) affinity.pod_anti_affinity = {term()};
  if (OneIn(5)) affinity.spread = {{.term = term()}};
  return Shared(std::move(affinity));
}

Pod AnyCompetingPod(SchedulingPolicy scheduling) {
  const APod size = OneIn(2) ? APod().share(100 * Between(3, 7)) : APod().gpus(Between(0, 2));
  Pod pod = APod(size).cores(Between(0, 2));
  scheduling.queue = AnyOf<std::string>({"left", "right"});
  scheduling.queue_is_optional = true;
  if (!scheduling.reservation && OneIn(4)) scheduling.run_time = Millis(100'000) * Between(1, 9);
  PodConstraints constraints{.name_space = "default", .labels = Labels({{"app", AnyApp()}})};
  if (!pod.request.gpu.is_none() && !pod.request.gpu.is_share()) {
    constraints.resources = {{kWholeName, pod.request.gpu.count, true}};
  }
  if (OneIn(8)) constraints.ports = {{"", "TCP", 80}};
  if (!scheduling.reservation) constraints.affinity = AnyRulesAboutApps();
  pod.priority = scheduling.reservation ? 0 : Between(0, 2);
  constraints.scheduling = Shared(std::move(scheduling));
  pod.constraints = Shared(std::move(constraints));
  return pod;
}

// Plays the API server, the kubelets and the controllers, and keeps records of its own.
class UnsteadyCluster {
 public:
  UnsteadyCluster() : options_{.policy = AnyOf<std::string>({"best-fit", "random"})} {
    options_.count_nodes = OneIn(2);
    for (const char* name : {"left", "right"}) {
      if (OneIn(2)) objects_.emplace_back(Queue{.name = name, .guarantee = {{QuotaKey(), 2000}}});
    }
    for (const char* name : {"n0", "n1"}) nodes_[name] = AnyUnsteadyNode(name);
    change_leader();
  }

  void do_anything() {
    const int choice = Between(0, 19);
    if (choice < 3) {
      change_a_node();
    } else if (choice < 8) {
      submit(AnyCompetingPod({}));
    } else if (choice < 10) {
      submit_a_gang();
    } else if (choice < 12) {
      reserve();
    } else if (choice < 14) {
      bind_a_foreign_pod();
    } else if (choice == 14 && OneIn(3)) {
      change_leader();
    } else if (choice == 14) {
      let_kubelets_catch_up();
    } else if (!pods_.empty()) {
      change_a_pod();
    }
  }

  void step(Millis elapsed) {
    now_ += elapsed;
    int steps = 0;
    do {
      RC_ASSERT(++steps < 200);
      for (const Action& action : engine_->step(now_, std::exchange(events_, {}))) {
        std::visit([this](const auto& one) { carry_out(one); }, action);
      }
    } while (!events_.empty() || engine_->next_step_at() == now_);
    engine_->report();
  }

  // Runs twenty seconds in which nothing goes wrong. Returns whether a pod has yet to end or to
  // start.
  bool run_calmly() {
    bool is_busy = false;
    for (const PodId id : ids()) {
      Record& pod = pods_.at(id);
      is_busy |= pod.is_evicted || pod.is_assumed || pod.why == Reason::kPreempting;
      if (pod.is_assumed) confirm(id);
      if (pod.is_evicted) remove(id);
    }
    step(Millis(10'000));
    let_kubelets_catch_up();
    step(Millis(10'000));
    return is_busy;
  }

 private:
  struct Record {
    Pod pod;
    std::optional<BoundPod> bound_pod;
    std::optional<Reason> why;
    bool is_assumed = false;
    bool is_evicted = false;
    // The engine has been told that the pod is terminating, so its eviction can no longer fail.
    bool is_terminating = false;

    bool is_a_pod_on(const std::string& node) const {
      return bound_pod && bound_pod->node == node && !pod.constraints->scheduling->reservation;
    }
  };

  std::vector<PodId> ids() const {
    std::vector<PodId> all;
    all.reserve(pods_.size());
    for (const auto& [id, pod] : pods_) all.push_back(id);
    return all;
  }

  void send_update(PodId id) {
    const Record& pod = pods_.at(id);
    events_.push_back(pod.bound_pod && !pod.is_assumed ? Event(event::PodBound{id, *pod.bound_pod})
                                                       : event::PodPending{id, pod.pod});
  }

  PodId add(Pod pod) {
    const PodId id(created_++);
    PodConstraints constraints = *pod.constraints;
    constraints.uid = pod.name = "p" + std::to_string(id.index());
    pod.constraints = Shared(std::move(constraints));
    pod.created = now_;
    pods_[id] = {std::move(pod)};
    return id;
  }

  void submit(Pod pod) { send_update(add(std::move(pod))); }

  void submit_a_gang() {
    const int size = Between(2, 3);
    const Pod member = AnyCompetingPod(
        {.gang = "g" + std::to_string(created_), .gang_spec = Shared(GangSpec{.minimum = size})});
    for (int left = size + Between(0, 1); left > 0; --left) submit(member);
  }

  void reserve() {
    const ReservationSpec spec{.owners = {{.labels = OfApp(AnyApp())}},
                               .expires = now_ + Millis(200'000) * Between(1, 9),
                               .once = OneIn(2)};
    submit(AnyCompetingPod({.reservation = spec}));
  }

  void bind_a_foreign_pod() {
    const PodId id = add(AnyCompetingPod({.other_scheduler = true}));
    Record& record = pods_.at(id);
    const Pod& pod = record.pod;
    record.bound_pod = {AnyNodeName(), pod.request, {}, pod.constraints, false, pod.priority, now_};
    for (int left = OneIn(2) ? pod.request.gpu.count : 0; left > 0; --left) {
      record.bound_pod->gpu_uuids.push_back("GPU-" + std::to_string(Between(0, 4)));
    }
    record.bound_pod->starting = record.bound_pod->gpu_uuids.empty() && OneIn(4);
    send_update(id);
  }

  void change_a_node() {
    const std::string name = AnyNodeName();
    if (OneIn(5)) {
      nodes_.erase(name);
      events_.emplace_back(event::NodeRemoved{name});
    } else {
      events_.emplace_back(event::NodeChanged{nodes_[name] = AnyUnsteadyNode(name)});
    }
  }

  void change_a_pod() {
    const PodId id = AnyOf(ids());
    Record& pod = pods_.at(id);
    if (pod.is_assumed && OneIn(3)) {
      events_.emplace_back(event::BindFailed{id});
      pod.bound_pod.reset();
      pod.is_assumed = false;
    } else if (pod.is_assumed && !OneIn(5)) {
      confirm(id);
    } else if (pod.is_evicted && !pod.is_terminating && OneIn(4)) {
      events_.emplace_back(event::EvictionFailed{id});
      pod.is_evicted = false;
    } else if (pod.bound_pod && !pod.is_assumed && OneIn(4)) {
      events_.emplace_back(event::PodTerminating{id});
      pod.is_evicted = pod.is_terminating = true;
    } else if (OneIn(2)) {
      send_update(id);
    } else {
      remove(id);
    }
  }

  void confirm(PodId id) {
    pods_.at(id).is_assumed = false;
    if (OneIn(2)) events_.emplace_back(event::BindSucceeded{id});
    send_update(id);
  }

  void remove(PodId id) {
    pods_.erase(id);
    events_.emplace_back(event::PodRemoved{id});
  }

  void change_leader() {
    engine_.emplace(options_);
    events_.clear();
    for (auto& [id, pod] : pods_) {
      if (std::exchange(pod.is_assumed, false) && OneIn(2)) pod.bound_pod.reset();
      send_update(id);
      pod.is_terminating = pod.is_evicted;
      if (pod.is_terminating) events_.emplace_back(event::PodTerminating{id});
    }
    for (const ClusterObject& cluster_object : objects_) {
      events_.emplace_back(event::ObjectChanged{cluster_object});
    }
    for (const auto& [name, node] : nodes_) events_.emplace_back(event::NodeChanged{node});
  }

  // The thousandths that pods are known to hold of one GPU.
  MilliGpu held_of(const Node& node, const Gpu& gpu, bool only_shares) const {
    MilliGpu sum;
    for (const auto& [id, one] : pods_) {
      const GpuDemand& demand = one.pod.request.gpu;
      if (one.is_a_pod_on(node.name) && (!only_shares || demand.is_share()) &&
          std::ranges::count(one.bound_pod->gpu_uuids, gpu.uuid) > 0) {
        sum += demand.each;
      }
    }
    return sum;
  }

  void let_kubelets_catch_up() {
    for (auto& entry : nodes_) {
      Node& node = entry.second;
      const std::int64_t open = std::ranges::count_if(node.gpus, [&](const Gpu& gpu) {
        return gpu.healthy && held_of(node, gpu, true) == MilliGpu();
      });
      if (std::exchange(node.gpu_resources[kWholeName].allocatable, open) != open) {
        events_.emplace_back(event::NodeChanged{node});
      }
    }
  }

  // REQUIRES: the pod's binding is already in `pods_`.
  void check_that_it_fits(const Pod& pod, const Node& node, const GpuAllocations& gpus) const {
    for (const GpuAllocation& allocation : gpus) {
      RC_ASSERT(node.gpus[allocation.gpu].healthy);
      RC_ASSERT(held_of(node, node.gpus[allocation.gpu], false).count() <= kWholeGpu.count());
    }
    MilliCpu cpu;
    std::int64_t whole_gpus = 0;
    std::size_t ports = 0;
    for (const auto& [id, one] : pods_) {
      if (!one.is_a_pod_on(node.name)) continue;
      if (!one.is_evicted || pod.request.cpu > MilliCpu()) cpu += one.pod.request.cpu;
      ports += one.pod.constraints->ports.size();
      if (one.pod.constraints->resources.empty()) continue;
      // The kubelet charges no pod for a GPU that has vanished.
      const std::vector<std::string>& named = one.bound_pod->gpu_uuids;
      const auto is_named = [&named](const Gpu& gpu) {
        return std::ranges::count(named, gpu.uuid) > 0;
      };
      whole_gpus +=
          named.empty() ? one.pod.request.gpu.count : std::ranges::count_if(node.gpus, is_named);
    }
    RC_ASSERT(cpu.count() <= node.cpu.count());
    RC_ASSERT(pod.constraints->ports.empty() || ports == 1U);
    RC_ASSERT(pod.constraints->resources.empty() ||
              whole_gpus <= *node.gpu_resources.at(kWholeName).allocatable);
  }

  void carry_out(const action::Bind& bind) {
    Record& record = pods_.at(bind.pod);
    const Pod& pod = record.pod;
    const Node& node = nodes_.at(engine_->ledger().node(bind.node).name);
    RC_ASSERT(!record.bound_pod);
    RC_ASSERT(gpus_of(bind.gpus).size() == pod.request.gpu.count);
    record.bound_pod = {node.name, pod.request,  {},   pod.constraints,
                        false,     pod.priority, now_, bind.binding_record};
    for (const GpuAllocation& allocation : bind.gpus) {
      record.bound_pod->gpu_uuids.push_back(node.gpus[allocation.gpu].uuid);
    }
    record.is_assumed = true;
    record.why.reset();
    if (!pod.constraints->scheduling->reservation) check_that_it_fits(pod, node, bind.gpus);
  }

  // The victim's controller replaces it at once, as a Deployment's does.
  void carry_out(const action::Evict& evict) {
    Record& victim = pods_.at(evict.pod);
    RC_ASSERT(victim.bound_pod.has_value());
    victim.is_evicted = true;
    if (!victim.pod.constraints->scheduling->other_scheduler) submit(victim.pod);
  }

  static void carry_out(const action::Warn& /*warning*/) {}
  void carry_out(const action::Wait& wait) { pods_.at(wait.pod).why = wait.why.reason; }
  void carry_out(const action::Release& release) { remove(release.pod); }
  static void carry_out(const action::Deallocate& /*none*/) { RC_FAIL("No pod has a claim."); }

  EngineOptions options_;
  std::optional<Engine> engine_;
  Millis now_{1};
  std::vector<Event> events_;
  std::vector<ClusterObject> objects_;
  std::map<std::string, Node> nodes_;
  std::map<PodId, Record> pods_;
  std::size_t created_ = 0;
};

RC_GTEST_PROP(Contradictions, NeverMakeTheEngineStopOverbookOrEvictWithoutEnd, ()) {
  UnsteadyCluster cluster;
  for (int left = Between(10, 60); left > 0; --left) {
    cluster.do_anything();
    if (OneIn(2)) cluster.step(Millis(AnyOf<int>({0, 1000, 20'000})));
  }
  // Four quiet rounds outlast every timer of the engine except EngineOptions::refresh_after.
  int quiet = 0;
  for (int round = 0; quiet < 4; ++round) {
    RC_ASSERT(round < 60);
    quiet = cluster.run_calmly() ? 0 : quiet + 1;
  }
}

}  // namespace
}  // namespace kerf::test
