#include "meter/cgroups.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/file.h"
#include "support/results.h"
#include "support/temp_folder.h"

namespace kerf::test {
namespace {

constexpr const char* kUid = "0a1b2c3d-1111-2222-3333-444455556666";

struct Layout {
  int version;
  const char* pod;
  const char* container;
};

constexpr const char* kByCgroupfs = "/kubepods/burstable/pod0a1b2c3d-1111-2222-3333-444455556666";
constexpr const char* kBySystemd =
    "/kubepods.slice/kubepods-burstable.slice/"
    "kubepods-burstable-pod0a1b2c3d_1111_2222_3333_444455556666.slice";

class EveryLayout : public testing::TestWithParam<Layout> {
 protected:
  void SetUp() override {
    if (GetParam().version == 2) {
      root_.write("cgroup.controllers", "cpu memory\n");
      put("", "cpu.stat", "usage_usec 7000\nuser_usec 1\nnr_periods 50\nnr_throttled 5\n");
      put("", "memory.current", "10000\n");
      put("", "memory.stat", "active_file 1\ninactive_file 1808\n");
      put("", "cpuset.cpus.effective", "0-2,5\n");
      put("", "cpu.max", "max 100000\n");
    } else {
      put("cpu", "cpu.stat", "nr_periods 50\nnr_throttled 5\nthrottled_time 9\n");
      put("cpuacct", "cpuacct.usage", "7000000\n");
      put("memory", "memory.usage_in_bytes", "10000\n");
      put("memory", "memory.stat", "inactive_file 3\ntotal_inactive_file 1808\n");
      put("cpuset", "cpuset.cpus", "0-2,5\n");
      put("cpu", "cpu.cfs_quota_us", "-1\n");
    }
    put("unified", "io.pressure", "some avg10=0.00 total=42\nfull avg10=0.00 total=1\n");
  }

  static std::string container() {
    return fmt::format("{}/{}", GetParam().pod, GetParam().container);
  }
  static std::string file(const char* controller, const char* name) {
    return fmt::format("{}{}/{}", GetParam().version == 1 ? controller : "", container(), name);
  }
  void put(const char* controller, const char* name, const char* text) {
    root_.write(file(controller, name), text);
  }

  TempFolder root_;
};

TEST_P(EveryLayout, GivesTheSameFigures) {
  const Cgroups cgroups(root_ / "");
  EXPECT_EQ(cgroups.version(), GetParam().version);
  EXPECT_THAT(cgroups.find_pods(), testing::ElementsAre(testing::Pair(kUid, GetParam().pod)));
  EXPECT_EQ(cgroups.find_container(GetParam().pod, "c0ffee"), container());
  const Counters counters = cgroups.read(container()).value_or(Counters());
  EXPECT_EQ(counters.cpu_micros, 7000);
  EXPECT_EQ(counters.memory, Bytes(8192));
  EXPECT_EQ(counters.periods, 50);
  EXPECT_EQ(counters.throttled_periods, 5);
  EXPECT_THAT(counters.stalled_micros, testing::ElementsAre(std::nullopt, std::nullopt, 42));
  EXPECT_EQ(cgroups.count_cpus(container()), 4);
  EXPECT_FALSE(cgroups.read("/gone"));
}

TEST_P(EveryLayout, SetsALimitButMakesNoCgroup) {
  const Cgroups cgroups(root_ / "");
  ASSERT_TRUE(cgroups.limit_cpu(container(), MilliCpu(2500)));
  const bool is_old = GetParam().version == 1;
  EXPECT_EQ(ValueOf(read_file(root_ / file("cpu", is_old ? "cpu.cfs_quota_us" : "cpu.max"))),
            is_old ? "250000" : "250000 100000");
  EXPECT_FALSE(cgroups.limit_cpu("/gone", MilliCpu(1000)));
}

INSTANTIATE_TEST_SUITE_P(Cgroups, EveryLayout,
                         testing::Values(Layout{1, kByCgroupfs, "c0ffee"},
                                         Layout{1, kBySystemd, "crio-c0ffee.scope"},
                                         Layout{2, kByCgroupfs, "c0ffee"},
                                         Layout{2, kBySystemd, "cri-containerd-c0ffee.scope"}),
                         [](const auto& one) {
                           return fmt::format("V{}{}", one.param.version,
                                              one.param.pod == kBySystemd ? "Systemd" : "Cgroupfs");
                         });

TEST(Sample, IsARateAndIsAbsentWhenTheCountersStartOver) {
  const Counters before{Millis(1000), 500'000, Bytes(1), 10, 1, {0}};
  const Counters after{Millis(3000), 3'500'000, Bytes(4096), 30, 6, {200'000}};
  const Sample sample = Sample::between(before, after).value_or(Sample());
  EXPECT_EQ(sample.load(), (Load{MilliCpu(1500), Bytes(4096)}));
  EXPECT_EQ(sample[Sample::kThrottled], 250);
  EXPECT_EQ(sample[Sample::kCpuPressure], 100);
  EXPECT_FALSE(sample[Sample::kIoPressure]);
  EXPECT_FALSE(Sample::between(after, {Millis(4000), 5}));
  EXPECT_FALSE(Sample::between(after, after));
}

}  // namespace
}  // namespace kerf::test
