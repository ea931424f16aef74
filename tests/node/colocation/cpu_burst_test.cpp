#include "node/colocation/cpu_burst.h"

#include <gmock/gmock.h>

#include "base/file.h"
#include "support/manual_api.h"
#include "support/results.h"
#include "support/temp_folder.h"

namespace kerf::test {
namespace {

using testing::HasSubstr;
using testing::Not;

// One throttled container with a limit of one core, on a node with ten cores.
class Bursts : public testing::Test {
 protected:
  // Returns the patch that a newly started agent sends, or "" if it sends none.
  std::string patch(std::int64_t node_cpu = 1000) {
    Sample own;
    own[Sample::kCpu] = pod_->containers[0].cpu_limit.count();
    own[Sample::kThrottled] = 900;
    Sample node;
    node[Sample::kCpu] = node_cpu;
    test::ManualApi api;
    const Cgroups cgroups(folder_ / "");
    CpuBurst(api, cgroups, folder_ / "bursts.json", 200)
        .act_on({node, {{pod_, own, {{pod_->containers.data(), "/c", own}}}}}, {MilliCpu(10'000)});
    return api.bodies.empty() ? "" : api.bodies.back();
  }
  void set_limit(std::int64_t milli) { pod_->containers[0].cpu_limit = MilliCpu(milli); }

  TempFolder folder_;
  std::shared_ptr<MeteredPod> pod_ = std::make_shared<MeteredPod>(MeteredPod{
      .uid = "u",
      .containers = {{.name = "c", .cpu_limit = MilliCpu(1000), .can_be_resized = true}}});
};

TEST_F(Bursts, RiseToTheirBoundAndEndWhenTheNodeIsShort) {
  EXPECT_THAT(patch(), HasSubstr(R"("resources":{"limits":{"cpu":"1500m"}})"));
  set_limit(1500);
  EXPECT_THAT(patch(), HasSubstr("2000m"));
  set_limit(2000);
  EXPECT_EQ(patch(), "");
  EXPECT_THAT(patch(9100), HasSubstr(R"("1000m")"));
}

TEST_F(Bursts, TakeOnlyTheRoomThatTheNodeHas) {
  EXPECT_EQ(patch(8000), "");
  EXPECT_THAT(patch(7800), HasSubstr("1200m"));
}

TEST_F(Bursts, RaiseAGuaranteedRequestAsFarAsItCanBeBooked) {
  pod_->is_guaranteed = true;
  pod_->request.cpu = MilliCpu(9700);
  folder_.write("cpuset/c/cpuset.cpus", "0-9\n");
  EXPECT_THAT(patch(), HasSubstr(R"({"limits":{"cpu":"1300m"},"requests":{"cpu":"1300m"}})"));
}

TEST_F(Bursts, LeaveExclusiveCpusAlone) {
  pod_->is_guaranteed = true;
  folder_.write("cpuset/c/cpuset.cpus", "3\n");
  EXPECT_EQ(patch(), "");
}

TEST_F(Bursts, KeepALimitThatSomebodyElseHasSet) {
  EXPECT_THAT(patch(), HasSubstr("1500m"));
  set_limit(1700);
  EXPECT_EQ(patch(9100), "");
  EXPECT_THAT(ValueOf(read_file(folder_ / "bursts.json")), Not(HasSubstr("1000")));
}

TEST_F(Bursts, AreReadInVersionOneAndLeftAloneInAnother) {
  set_limit(1500);
  const std::string rest = R"(,"containers":{"u/c":{"base":800,"seen":1200,"asked":1500}}})";
  const std::string path = folder_.write("bursts.json", R"({"version":2)" + rest);
  EXPECT_EQ(patch(), "");
  EXPECT_EQ(ValueOf(read_file(path)), R"({"version":2)" + rest);
  folder_.write("bursts.json", R"({"version":1)" + rest);
  EXPECT_THAT(patch(9100), HasSubstr("800m"));
}

}  // namespace
}  // namespace kerf::test
