#include <string>

#include <gtest/gtest.h>

#include "base/log.h"
#include "controlplane/scheduler/driver.h"
#include "support/scripted_api.h"

namespace kerf::test {
namespace {

// A leader on an API server that answers each request after a tenth of a second.
class BoundedWork : public testing::Test {
 protected:
  void SetUp() override {
    log::set_format(log::Format::kNothing);
    driver.lead({});
  }
  void TearDown() override { log::set_format(log::Format::kText); }

  void add_node(const std::string& name, std::size_t cores) {
    api.objects["/api/v1/nodes"].push_back(
        fmt::format(R"({{"metadata":{{"name":"{}"}},"status":{{"allocatable":{{"cpu":"{}"}}}}}})",
                    name, cores));
  }

  // Pods are scheduled in the order of their names. An empty `node` makes a pending pod.
  void add_pod(const std::string& name, int cores, const std::string& node = "") {
    api.objects["/api/v1/pods"].push_back(
        fmt::format(R"({{"metadata":{{"name":"{0}","uid":"{0}","namespace":"default"}},)"
                    R"("spec":{{"schedulerName":"kerf","nodeName":"{2}","containers":[)"
                    R"({{"name":"main","resources":{{"requests":{{"cpu":"{1}"}}}}}}]}}}})",
                    name, cores, node));
  }

  // Adds a node with one core free, and pods that wait for two.
  void add_backlog(int pods) {
    add_node("n", 4);
    add_pod("running", 3, "n");
    for (int i = 0; i < pods; ++i) add_pod(fmt::format("big-{:04}", i), 2);
  }

  // Like the main loop, it goes on without a pause while the driver has more to do.
  void run_for(Millis time) {
    api.run_for(time, [this] {
      for (bool has_more = true; has_more;) {
        has_more = driver.schedule();
        driver.write();
      }
    });
  }

  std::size_t nodes_in_the_ledger() const {
    std::size_t count = 0;
    driver.engine().ledger().for_each_node([&count](NodeId /*id*/) { ++count; });
    return count;
  }

  ScriptedApi api;
  EventRecorder events{api, "kerf", 0};
  SchedulerMetrics metrics;
  Driver driver{api, DriverOptions(), events, metrics};
};

TEST_F(BoundedWork, AFloodOfEventsIsSpreadOverSteps) {
  for (std::size_t i = 0; i < Driver::kMaxEventsPerStep + 5; ++i) add_node(std::to_string(i), 1);
  run_for(Millis(100));
  EXPECT_TRUE(driver.schedule());
  EXPECT_EQ(nodes_in_the_ledger(), Driver::kMaxEventsPerStep);
  driver.schedule();
  EXPECT_EQ(nodes_in_the_ledger(), Driver::kMaxEventsPerStep + 5);
}

TEST_F(BoundedWork, NothingIsDecidedOnAPartOfTheEvents) {
  add_node("n", 4);
  run_for(Millis(1000));
  // The pod that takes most of the node comes a step later than those that wait.
  add_pod("big", 2);
  add_pod("small", 1);
  for (std::size_t i = 0; i < Driver::kMaxEventsPerStep; ++i) add_pod(std::to_string(i), 0, "n");
  add_pod("running", 3, "n");
  driver.lead({});
  run_for(Millis(1000));
  EXPECT_EQ(api.count("big/binding"), 0);
  EXPECT_EQ(api.count("small/binding"), 1);
}

TEST_F(BoundedWork, ABindDoesNotWaitForTheStatusesOfABacklog) {
  add_backlog(300);
  add_pod("small", 1);
  run_for(Millis(300));
  EXPECT_EQ(api.count("small/binding"), 1);
  EXPECT_LT(api.count("/status"), 10);
  run_for(Millis(10'000));
  EXPECT_GT(api.count("big-0299/status"), 0);
}

TEST_F(BoundedWork, StatusesAreWrittenOneAtATimeWhileBindsAreInFlight) {
  add_backlog(50);
  for (int i = 0; i < 320; ++i) add_pod(fmt::format("tiny-{}", i), 0);
  run_for(Millis(600));
  EXPECT_EQ(api.count("/binding"), 5 * Binder::kMaxInFlight);
  EXPECT_EQ(api.count("/status"), 5);
}

TEST_F(BoundedWork, TheLastPodOfALongBacklogIsToldItsPosition) {
  add_backlog(1001);
  run_for(Millis(90'000));
  EXPECT_EQ(api.count("it is beyond number 1000."), 1);
}

}  // namespace
}  // namespace kerf::test
