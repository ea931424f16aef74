#include <algorithm>
#include <numeric>

#include <gmock/gmock.h>
#include <rapidcheck/gtest.h>

#include "support/scheduler/arbitrary.h"
#include "support/scheduler/workload_yaml.h"

namespace kerf::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::string AKaiGroup(const std::string& spec) {
  return AnOwner("scheduling.run.ai/v2alpha2", "PodGroup", "g", spec);
}

PodYaml InSubgroup(const std::string& subgroup) {
  return P(subgroup).note("pod-group-name: g").label("kai.scheduler/subgroup-name: " + subgroup);
}

TEST(GangTrees, AnyTwoOfThreeSubgroupsStartAndTheThirdComesAndGoesWhole) {
  TeamCluster cluster(
      {GpuNode("a", 5), AKaiGroup("minSubGroup: 2, subGroups: [{name: x, minMember: 2}, "
                                  "{name: y, minMember: 2}, {name: z, minMember: 2}]")});
  cluster.apply(InSubgroup("x").times(2));
  cluster.apply(InSubgroup("y").times(1));
  EXPECT_THAT(cluster.state("x-0"), HasSubstr("needs 2 complete subgroups, but has 1"));
  cluster.apply(InSubgroup("z").times(2));
  EXPECT_EQ(cluster.running("x") + cluster.running("z"), 4);
  cluster.apply(InSubgroup("y").times(2));
  EXPECT_EQ(cluster.running("y"), 0);
  cluster.apply({GpuNode("b", 1)});
  EXPECT_EQ(cluster.running("y"), 2);

  cluster.apply(P("urgent").priority(9));
  ASSERT_EQ(cluster.evicted().size(), 2U);
  EXPECT_EQ(cluster.evicted().begin()->front(), cluster.evicted().rbegin()->front());
}

TEST(GangTrees, NestedSubgroupsMayBeListedInAnyOrderButNotInACircle) {
  TeamCluster cluster({GpuNode("a", 8),
                       AKaiGroup("subGroups: [{name: worker, parent: decode, minMember: 2}, "
                                 "{name: decode}, {name: leader, parent: decode, minMember: 1}]")});
  cluster.apply(InSubgroup("worker").times(3));
  EXPECT_THAT(cluster.state("worker-0"), HasSubstr("too few pods with the role \"leader\""));
  cluster.apply(InSubgroup("leader"));
  EXPECT_EQ(cluster.running("worker"), 3);

  TeamCluster circle({GpuNode("a", 8),
                      AKaiGroup("subGroups: [{name: x, parent: y}, {name: y, parent: x}]"),
                      InSubgroup("x").yaml()});
  EXPECT_THAT(circle.state("x"), HasSubstr("spec.subGroups[1].parent"));
}

TEST(GangTrees, VolcanosSubGroupPolicyStartsWholePartitions) {
  TeamCluster cluster(
      {GpuNode("a", 5),
       AnOwner("scheduling.volcano.sh/v1beta1", "PodGroup", "g",
               "minMember: 2, subGroupPolicy: [{name: p, subGroupSize: 2, minSubGroups: 1, "
               "matchLabelKeys: [part], labelSelector: {matchLabels: {task: w}}}]")});
  const auto of_part = [](const std::string& part) {
    return P("g-" + part).note("scheduling.k8s.io/group-name: g").label("task: w, part: " + part);
  };
  for (const char* part : {"x", "y", "z"}) cluster.apply(of_part(part).times(1));
  EXPECT_EQ(cluster.running("g"), 0);
  for (const char* part : {"x", "y", "z"}) cluster.apply(of_part(part).times(2));
  EXPECT_EQ(cluster.running("g"), 4);
}

TEST(GangTrees, KubernetesOwnPodGroupIsRead) {
  TeamCluster cluster({GpuNode("a", 2), P("other").yaml(),
                       AnOwner("scheduling.k8s.io/v1alpha2", "PodGroup", "g",
                               "schedulingPolicy: {gang: {minCount: 2}}"),
                       AnOwner("scheduling.k8s.io/v1alpha2", "PodGroup", "loose",
                               "schedulingPolicy: {basic: {}}")});
  cluster.apply(P("g").with("schedulingGroup: {podGroupName: g}").times(2));
  cluster.apply(P("loose").with("schedulingGroup: {podGroupName: loose}").times(2));
  EXPECT_EQ(cluster.running("g"), 0);
  EXPECT_EQ(cluster.running("loose"), 1);
}

TEST(GangRules, AnyMembersTopologyHoldsForAllAndAConflictIsReported) {
  TeamCluster cluster({GpuNode("a", 1, "rack: south"), GpuNode("b", 1, "rack: north"),
                       GpuNode("c", 1, "rack: north")});
  cluster.apply(P("launcher").asking("cpu: 1").gang("g", 3));
  cluster.apply(P("worker").gang("g", 3).note("kerf.dev/gang-topology: rack").times(2));
  EXPECT_THAT(cluster.nodes_of("worker"), ElementsAre("b", "c"));

  cluster.apply({AnOwner("scheduling.x-k8s.io/v1alpha1", "PodGroup", "h", "",
                         "annotations: {kerf.dev/gang-topology: zone}"),
                 P("torn").gang("h", 1).note("kerf.dev/gang-topology: rack").yaml(),
                 P("typo").gang("i", 1).note("kerf.dev/gang-topology: rakc").yaml()});
  EXPECT_THAT(cluster.state("torn"), HasSubstr("both the topology level \"rack\" and \"zone\""));
  EXPECT_THAT(cluster.state("typo"), HasSubstr("no node has the label or level"));
}

TEST(GangRules, AHeadWithoutGpusKeepsOffGpuNodesEvenOutsideTheRack) {
  for (const bool must_preempt : {false, true}) {
    TeamCluster cluster({GpuNode("a", 2, "rack: north"), GpuNode("cpu", 0, "pool: cpu")});
    if (must_preempt) cluster.apply(P("batch").gpus(2));
    const auto member = [](const std::string& name) {
      return P(name).gang("g", 3).priority(5).note("kerf.dev/gang-topology: rack");
    };
    cluster.apply(member("head").asking("cpu: 1").with(must_preempt ? "nodeSelector: {pool: cpu}"
                                                                    : "hostname: head"));
    cluster.apply(member("worker").times(2));
    cluster.end_the_evicted();
    EXPECT_EQ(cluster.state("head"), "cpu:");
    EXPECT_EQ(cluster.running("worker"), 2);
  }
}

TEST(GangRules, AllMembersHaveTheHighestPriorityAndOneQueue) {
  TeamCluster cluster({GpuNode("a", 1), AQueue("q", ""), P("sweep").in("q").priority(1).yaml()});
  cluster.apply(P("launcher").asking("cpu: 1").gang("g", 2));
  cluster.apply(P("worker").gang("g", 2).in("q").priority(9));
  cluster.end_the_evicted();
  EXPECT_EQ(cluster.running("worker"), 1);
  EXPECT_EQ(cluster.queue("q").running_pods, 2);
}

// A gang that needs some of its three subgroups, on a few small nodes.
struct SmallCase {
  struct Member {
    std::size_t subgroup = 0;
    int milli = 0;  // Up to 1000 is a share of one GPU.
    int cores = 0;
  };
  struct Host {
    std::vector<int> free_milli;
    int free_cores = 64;
  };

  std::vector<Member> members;
  std::vector<Host> hosts;
  std::array<int, 3> minimums{};
  int subgroups_needed = 0;
  int pods_needed = 0;

  bool is_enough(const std::array<int, 3>& counts) const {
    int subgroups = 0;
    int pods = 0;
    for (std::size_t i = 0; i < counts.size(); ++i) {
      if (counts[i] < minimums[i]) continue;
      ++subgroups;
      pods += counts[i];
    }
    return subgroups >= subgroups_needed && pods >= pods_needed;
  }

  // Tries every member on every GPU, and not at all.
  bool has_a_solution(std::size_t next, std::vector<Host> left, std::array<int, 3> counts) const {
    if (next == members.size()) return is_enough(counts);
    if (has_a_solution(next + 1, left, counts)) return true;
    const auto [subgroup, milli, cores] = members[next];
    ++counts[subgroup];
    for (std::size_t host = 0; host < left.size(); ++host) {
      for (std::size_t gpu = 0; gpu < left[host].free_milli.size(); ++gpu) {
        std::vector<Host> after = left;
        std::vector<int>& free = after[host].free_milli;
        if (milli <= 1000) {
          free[gpu] -= milli;
        } else {
          if (free.size() < 2) continue;
          for (int& one : free) one -= 1000;
        }
        after[host].free_cores -= cores;
        if (after[host].free_cores >= 0 && std::ranges::min(free) >= 0 &&
            has_a_solution(next + 1, after, counts)) {
          return true;
        }
      }
    }
    return false;
  }
};

RC_GTEST_PROP(GangSearch, StartsAGangExactlyIfSomeChoiceOfMembersFits, ()) {
  SmallCase small{.minimums = {Between(1, 2), Between(1, 2), Between(1, 3)},
                  .subgroups_needed = Between(1, 3),
                  .pods_needed = Between(1, 5)};
  std::vector<std::string> objects{
      AKaiGroup(fmt::format("minMember: {}, minSubGroup: {}, subGroups: [{{name: s0, minMember: "
                            "{}}}, {{name: s1, minMember: {}}}, {{name: s2, minMember: {}}}]",
                            small.pods_needed, small.subgroups_needed, small.minimums[0],
                            small.minimums[1], small.minimums[2]))};
  for (int left = Between(1, 3); left > 0; --left) {
    const int gpus = Between(1, 2);
    small.hosts.push_back({std::vector(static_cast<std::size_t>(gpus), 1000)});
    objects.push_back(GpuNode(fmt::format("n{}", left), gpus));
  }
  for (int left = Between(3, 6); left > 0; --left) {
    const SmallCase::Member member{static_cast<std::size_t>(Between(0, 2)),
                                   AnyOf<int>({300, 400, 600, 700, 1000, 2000}),
                                   AnyOf<int>({1, 20, 30, 40})};
    small.members.push_back(member);
    PodYaml pod = InSubgroup(fmt::format("s{}", member.subgroup));
    pod.name = fmt::format("g-{}", left);
    objects.push_back(
        pod.asking(fmt::format("cpu: {}, {}", member.cores,
                               member.milli < 1000
                                   ? fmt::format("kerf.dev/gpu-milli: {}", member.milli)
                                   : fmt::format("nvidia.com/gpu: {}", member.milli / 1000)))
            .yaml());
  }
  const TeamCluster cluster(objects, {AnyOf<std::string>({"best-fit", "kerf"})});
  std::array<int, 3> running{};
  for (std::size_t i = 0; i < small.members.size(); ++i) {
    running[small.members[i].subgroup] +=
        cluster.running(fmt::format("g-{}", small.members.size() - i));
  }
  const bool fits = small.has_a_solution(0, small.hosts, {});
  RC_TAG(fits);
  RC_ASSERT(small.is_enough(running) == fits);
  RC_ASSERT(fits || cluster.running("g") == 0);
  for (std::size_t i = 0; i < running.size(); ++i) {
    RC_ASSERT(running[i] == 0 || running[i] >= small.minimums[i]);
  }
}

}  // namespace
}  // namespace kerf::test
