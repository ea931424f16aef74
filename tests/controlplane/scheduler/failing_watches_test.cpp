#include <optional>

#include <gmock/gmock.h>

#include "base/json_output.h"
#include "controlplane/scheduler/scheduler.h"
#include "k8s/objects/object_kinds.h"
#include "support/scripted_api.h"

namespace kerf::test {
namespace {

// A scheduler on one node with two GPUs.
class FailingWatches : public testing::Test {
 protected:
  FailingWatches() { put_node(""); }

  // `more_inventory` has further fields of its inventory.
  void put_node(const std::string& more_inventory) {
    const std::string inventory = fmt::format(
        R"({{"version":1,"gpus":[{{"uuid":"GPU-0","product":"T4"}},{{"uuid":"GPU-1","product":"T4"}}]{}}})",
        more_inventory);
    api.objects["/api/v1/nodes"] = {fmt::format(
        R"({{"metadata":{{"name":"n","annotations":{{"kerf.dev/inventory":{}}}}},)"
        R"("status":{{"allocatable":{{"cpu":"8","memory":"8Gi","nvidia.com/gpu":"2"}}}}}})",
        to_json_text(inventory))};
  }

  // `more_spec` has further fields of its spec.
  void add_pod(const std::string& name, int gpus, const std::string& more_spec = "") {
    api.objects["/api/v1/pods"].push_back(
        fmt::format(R"({{"metadata":{{"name":"{0}","uid":"{0}","namespace":"default"}},)"
                    R"("spec":{{"schedulerName":"kerf","containers":[{{"name":"main",)"
                    R"("resources":{{"limits":{{"nvidia.com/gpu":"{1}"}}}}}}]{2}}}}})",
                    name, gpus, more_spec));
  }

  void run_for_seconds(int seconds) {
    if (!scheduler) scheduler.emplace(api, SchedulerOptions());
    api.run_for(Millis(1000) * seconds, [this] { scheduler->pump(); });
  }

  bool is_bound(const std::string& pod) const { return api.count(pod + "/binding") > 0; }

  ScriptedApi api;
  std::optional<Scheduler> scheduler;
};

TEST_F(FailingWatches, NoMinorKindHoldsUpAPlainPod) {
  for (const ObjectKind& kind : object_kinds()) {
    api.faults[std::string(kind.path)] = {.status = 403};
  }
  add_pod("plain", 1);
  run_for_seconds(2);
  EXPECT_TRUE(is_bound("plain"));
  EXPECT_TRUE(scheduler->is_ready());
}

TEST_F(FailingWatches, APodWithAVolumeWaitsForTheStorageKindsAndSaysSo) {
  api.objects["/api/v1/persistentvolumeclaims"] = {
      R"({"metadata":{"name":"data","namespace":"default"},"spec":{"volumeName":"disk"},)"
      R"("status":{"phase":"Bound"}})"};
  api.objects["/api/v1/persistentvolumes"] = {R"({"metadata":{"name":"disk"}})"};
  api.faults["/apis/storage.k8s.io/v1/csinodes"] = {.status = 500};
  add_pod("plain", 1);
  add_pod("stateful", 1,
          R"(,"volumes":[{"name":"v","persistentVolumeClaim":{"claimName":"data"}}])");
  run_for_seconds(5);
  EXPECT_TRUE(is_bound("plain"));
  EXPECT_FALSE(is_bound("stateful"));
  EXPECT_GT(api.count("Kerf cannot read csinodes"), 0);
  EXPECT_THAT(scheduler->metrics(), testing::HasSubstr("kerf_failing_watches 1"));
  api.faults.clear();
  run_for_seconds(10);
  EXPECT_TRUE(is_bound("stateful"));
}

TEST_F(FailingWatches, GpusThatAClaimMayHoldAreNotGivenOut) {
  api.faults[std::string(kResourceClaimsPath)] = {.status = 403};
  add_pod("with-gpu", 1);
  add_pod("without", 0);
  add_pod("claimant", 0,
          R"(,"nodeName":"n","resourceClaims":[{"name":"c","resourceClaimName":"c"}])");
  run_for_seconds(5);
  EXPECT_TRUE(is_bound("without"));
  EXPECT_FALSE(is_bound("with-gpu"));
  api.faults.clear();
  run_for_seconds(10);
  EXPECT_TRUE(is_bound("with-gpu"));
}

TEST_F(FailingWatches, TheFirstListOfQueuesIsAwaitedForAMinute) {
  api.faults[std::string(kQueuesPath)] = {.status = 500};
  add_pod("plain", 1);
  run_for_seconds(55);
  EXPECT_FALSE(is_bound("plain") || scheduler->is_ready());
  run_for_seconds(10);
  EXPECT_TRUE(is_bound("plain"));
}

TEST_F(FailingWatches, OnlyPodsAndNodesStopASchedulerThatHasListed) {
  run_for_seconds(2);
  api.faults[std::string(kQueuesPath)] = {.status = 500};
  run_for_seconds(2);
  EXPECT_TRUE(scheduler->is_ready());
  for (const char* path : {"/api/v1/pods", "/api/v1/nodes"}) {
    api.faults = {{path, {}}};
    run_for_seconds(1);
    EXPECT_FALSE(scheduler->is_ready()) << path;
    api.faults.clear();
    run_for_seconds(4);
    EXPECT_TRUE(scheduler->is_ready()) << path;
  }
}

TEST_F(FailingWatches, ANewSchedulerGivesAnAgentTimeToNoticeThatAPodHasLeft) {
  put_node(R"(,"holders":{})");
  add_pod("plain", 1);
  run_for_seconds(3);
  EXPECT_FALSE(is_bound("plain"));
  run_for_seconds(1);
  EXPECT_TRUE(is_bound("plain"));
}

TEST_F(FailingWatches, TheTimeForAgentsRunsFromTheListOfPodsWhileOtherKindsAreRead) {
  put_node(R"(,"holders":{})");
  add_pod("plain", 1);
  api.faults["/api/v1/nodes"] = {.status = 429, .retry_after = Millis(3000)};
  run_for_seconds(2);
  api.faults.clear();
  run_for_seconds(2);
  EXPECT_TRUE(is_bound("plain"));
}

}  // namespace
}  // namespace kerf::test
