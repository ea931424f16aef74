#include "controlplane/controllers/controller_manager.h"

#include <set>
#include <string>

#include <gmock/gmock.h>

#include "base/json_output.h"
#include "controlplane/scheduler/scheduler.h"
#include "k8s/objects/load_codec.h"
#include "support/scripted_api.h"

namespace kerf::test {
namespace {

using testing::IsSupersetOf;

// A scheduler in a cluster that has a pod to bind, and work for every controller.
struct BusyControllers {
  BusyControllers() {
    const JsonValue node = {
        {"metadata",
         {{"name", "n"},
          {"annotations",
           {{"kerf.dev/inventory",
             R"({"version":1,"gpus":[{"uuid":"GPU-0","product":"T4"}],"evict":["greedy"]})"}}}}},
        {"status", {{"allocatable", {{"cpu", "8"}, {"memory", "8Gi"}}}}}};
    api.objects["/api/v1/nodes"] = {to_json_text(node)};
    api.objects["/api/v1/pods"] = {
        R"({"metadata":{"name":"plain","uid":"plain"},"spec":{"schedulerName":"kerf"}})",
        R"({"metadata":{"name":"greedy","uid":"greedy"},"spec":{"nodeName":"n","containers":[)"
        R"({"name":"main","resources":{"limits":{"nvidia.com/gpu":"1"}}}]}})"};
    api.objects[std::string(kQueuesPath)] = {R"({"metadata":{"name":"team"},"spec":{}})"};
    api.objects[std::string(kVolcanoGroupsPath)] = {
        R"({"metadata":{"name":"job","namespace":"default","uid":"job"},"spec":{"minMember":1}})"};
    const NodeLoad usage{.measured_at = api.now(), .reclaimed = {.batch = {MilliCpu(500)}}};
    api.objects[std::string(kNodeUsagesPath)] = {R"({"metadata":{"name":"n"},"status":)" +
                                                 encode_node_usage(usage) + '}'};
  }

  // Returns the subresources that have been written after ten seconds.
  std::set<std::string> run() {
    Scheduler scheduler(api,
                        {.driver = {.manages_tiers = true, .enqueues_all_volcano_groups = true}});
    api.run_for(Millis(10'000), [&scheduler] { scheduler.pump(); });
    return api.written;
  }

  ScriptedApi api;
};

// Returns the first resource that each controller says it writes, and the scheduler's bindings.
std::set<std::string> MainWrites() {
  ScriptedApi api;
  const ClusterView view(api);
  EventRecorder events(api, "test", 0);
  Informers informers(api, {});
  const ControllerManager manager({&api, &view, nullptr, &events}, informers,
                                  {.manages_tiers = true});
  std::set<std::string> writes = {"pods/binding"};
  for (const auto& controller : manager.controllers()) {
    writes.emplace(controller->spec().writes.front());
  }
  return writes;
}

TEST(Controllers, EachWritesWhatItDeclares) {
  EXPECT_THAT(BusyControllers().run(), IsSupersetOf(MainWrites()));
}

TEST(Controllers, OneWhoseWritesFailStopsNeitherTheOthersNorScheduling) {
  for (const std::string& failing : MainWrites()) {
    for (const int status : {403, 429, 500}) {
      BusyControllers cluster;
      cluster.api.write_faults[failing] = {.status = status,
                                           .retry_after = Millis(status == 429 ? 60'000 : 0)};
      std::set<std::string> others = MainWrites();
      others.erase(failing);
      EXPECT_THAT(cluster.run(), IsSupersetOf(others)) << failing << " gets " << status;
    }
  }
}

TEST(Controllers, OneThatMayNotWatchItsKindStopsNeitherTheOthersNorScheduling) {
  for (const auto& [kind, write] : {std::pair(KindId::kQueues, "queues/status"),
                                    {KindId::kVolcanoGroups, "podgroups/status"},
                                    {KindId::kNodeUsages, "nodes/status"}}) {
    BusyControllers cluster;
    cluster.api.faults[watched_kind(kind).path] = {.status = 403};
    std::set<std::string> others = MainWrites();
    others.erase(write);
    const std::set<std::string> written = cluster.run();
    EXPECT_THAT(written, IsSupersetOf(others)) << write;
    EXPECT_FALSE(written.contains(write)) << write;
  }
}

}  // namespace
}  // namespace kerf::test
