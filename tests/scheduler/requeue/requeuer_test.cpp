#include <map>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "support/scheduler/arbitrary.h"
#include "support/scheduler/manifest_cluster.h"

namespace kerf::test {
namespace {

TEST(Requeuer, OneFreedGpuCausesOneAttemptHoweverManyWait) {
  TestCluster cluster({ANode("a").with_gpus(1)});
  for (int i = 0; i < 100; ++i) cluster.submit(APod().gpus(1));
  cluster.submit(APod().gpus(2));
  const std::int64_t before = cluster.engine().counts().attempts;
  EXPECT_EQ(cluster.step({event::PodRemoved{PodId(0)}}), std::vector<std::string>{"1 a:0"});
  EXPECT_EQ(cluster.engine().counts().attempts - before, 1);
}

TEST(Requeuer, WhatCannotHelpRequeuesNothing) {
  ManifestCluster cluster({ManifestCluster::NodeYaml("a", "", "nvidia.com/gpu: 1")});
  cluster.submit("holder", Limits("nvidia.com/gpu: 1"));
  cluster.submit("plain", Limits("cpu: 1"));
  cluster.submit("for-a-gpu", Limits("nvidia.com/gpu: 1"));
  cluster.submit("for-a-zone", "nodeSelector: {zone: x}");
  cluster.submit("for-a-claim",
                 Limits("cpu: 100") + ", volumes: [{persistentVolumeClaim: {claimName: c}}]");
  const std::int64_t before = cluster.engine().counts().attempts;
  cluster.remove("plain");
  cluster.apply(ManifestCluster::NodeYaml("b", "zone: y"));
  cluster.apply("{kind: PersistentVolumeClaim, metadata: {name: another}}");
  cluster.apply("{kind: Pod, metadata: {name: foreign}, spec: {nodeName: b}}");
  EXPECT_EQ(cluster.engine().counts().attempts, before);
}

Labels AnyLabels(const std::string& key) {
  return OneIn(5) ? Labels() : Labels({{key, AnyOf<std::string>({"x", "y"})}});
}

LabelSelector AnySelector(const std::string& key) {
  return {{{key, Requirement::Operator::kIn, {AnyOf<std::string>({"x", "y"})}}}};
}

Pod AnyConstrainedPod() {
  const auto term = [] { return PodAffinityTerm{"zone", AnySelector("app"), {"default"}}; };
  Affinity affinity;
  if (OneIn(5)) affinity.node_selector = AnySelector("zone");
  if (OneIn(4)) affinity.pod_affinity = {term()};
  if (OneIn(4)) affinity.pod_anti_affinity = {term()};
  if (OneIn(4)) affinity.spread = {{.term = term(), .only_tolerated_nodes = OneIn(2)}};
  PodConstraints constraints{
      .name_space = "default", .labels = AnyLabels("app"), .affinity = Shared(affinity)};
  if (OneIn(5)) constraints.ports = {{"", "TCP", 80}};
  if (OneIn(5)) constraints.resources = {{"widgets", 1}};
  if (OneIn(5)) constraints.volume_claims = {{AnyOf<std::string>({"default/c", "default/d"})}};
  return {.request = APod().gpus(Between(0, 2)).cores(AnyOf<int>({1, 20, 40})).request,
          .priority = Between(0, 1),
          .constraints = Shared(constraints)};
}

// Tells one engine of changes as they happen, and allows it only a few attempts in each step.
class ChangingWorld {
 public:
  void change() {
    const int choice = Between(0, 9);
    const std::string node = "node-" + std::to_string(Between(0, 3));
    const PodId pod(static_cast<std::size_t>(Between(0, static_cast<int>(submitted_))));
    if (choice <= 1) {
      nodes_[node] = ANode(node).with_gpus(2);
      nodes_[node].labels = AnyLabels("zone");
      nodes_[node].resources["widgets"] = Between(0, 2);
      if (OneIn(6)) nodes_[node].taints = {{"k", "", "NoSchedule"}};
      events_.emplace_back(event::NodeChanged{nodes_[node]});
    } else if (choice == 2 && OneIn(2)) {
      nodes_.erase(node);
      events_.emplace_back(event::NodeRemoved{node});
    } else if (choice == 2) {
      objects_.emplace_back(VolumeClaim{.name = AnyOf<std::string>({"default/c", "default/d"}),
                                        .volume = "v",
                                        .bound = true,
                                        .one_pod_only = OneIn(2)});
      events_.emplace_back(event::ObjectChanged{objects_.back()});
    } else if (choice <= 4 && pod.index() < submitted_) {
      waiting_.erase(pod);
      bound_.erase(pod);
      events_.emplace_back(event::PodRemoved{pod});
    } else {
      const PodId id(submitted_++);
      events_.emplace_back(event::PodPending{id, waiting_[id] = AnyConstrainedPod()});
    }
  }

  void step(std::size_t max_attempts) {
    for (const Action& action :
         engine_.step(Millis(), std::exchange(events_, {}), max_attempts, work_per_phase_)) {
      const auto* bind = std::get_if<action::Bind>(&action);
      if (bind == nullptr) continue;
      const Pod pod = waiting_.extract(bind->pod).mapped();
      BoundPod& bound_pod = bound_[bind->pod] = {
          engine_.ledger().node(bind->node).name, pod.request, {}, pod.constraints};
      for (const GpuAllocation& allocation : bind->gpus) {
        bound_pod.gpu_uuids.push_back("GPU-" + std::to_string(allocation.gpu));
      }
    }
  }

  void step_until_idle() {
    int steps = 0;
    do {
      RC_ASSERT(++steps < 10'000);
      step(2);
    } while (engine_.next_step_at() == Millis());
  }

  // Whether a new engine, which attempts every pod, would bind one of the waiting pods.
  bool could_place_more() const {
    std::vector<Event> all;
    all.reserve(objects_.size() + nodes_.size() + bound_.size() + waiting_.size());
    for (const ClusterObject& cluster_object : objects_) {
      all.emplace_back(event::ObjectChanged{cluster_object});
    }
    for (const auto& [name, node] : nodes_) all.emplace_back(event::NodeChanged{node});
    for (const auto& [id, bound_pod] : bound_) all.emplace_back(event::PodBound{id, bound_pod});
    for (const auto& [id, pod] : waiting_) all.emplace_back(event::PodPending{id, pod});
    return std::ranges::any_of(Engine({"best-fit"}).step(Millis(), all), [](const Action& action) {
      return std::holds_alternative<action::Bind>(action);
    });
  }

 private:
  Engine engine_{{.policy = "best-fit", .count_nodes = true}};
  std::vector<ClusterObject> objects_ = {PersistentVolume{"v"}};
  std::vector<Event> events_ = {event::ObjectChanged{PersistentVolume{"v"}}};
  std::map<std::string, Node> nodes_;
  std::map<PodId, Pod> waiting_;
  std::map<PodId, BoundPod> bound_;
  std::size_t submitted_ = 0;
  std::uint64_t work_per_phase_ = AnyOf<std::uint64_t>({1, 100, Engine::kWorkPerPhase});
};

RC_GTEST_PROP(Requeuer, NoPodThatCouldBePlacedStaysUnschedulable, ()) {
  ChangingWorld world;
  for (int left = Between(1, 80); left > 0; --left) {
    world.change();
    if (OneIn(2)) world.step(static_cast<std::size_t>(Between(0, 2)));
    if (!OneIn(4)) continue;
    if (OneIn(2)) {
      world.step(Engine::kAllAttempts);
    } else {
      world.step_until_idle();
    }
    RC_ASSERT(!world.could_place_more());
  }
}

}  // namespace
}  // namespace kerf::test
