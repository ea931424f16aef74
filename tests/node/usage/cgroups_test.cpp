#include "node/usage/cgroups.h"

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

// Returns the node's CPU use over ten seconds in which its counters grow from zero. `busy`, `idle`
// and `iowait` are in hundredths of a second.
MilliCpu NodeUseOf(int busy, int idle, int iowait, int cpus_before, int cpus_after) {
  const auto counters = [](const std::string& totals, int cpus, Millis at) {
    std::string statistics = "cpu  " + totals + '\n';
    for (int i = 0; i < cpus; ++i) statistics += fmt::format("cpu{} {:60}\n", i, totals);
    const TempFolder proc;
    proc.write("stat", statistics + "intr 1 2\n");
    proc.write("meminfo", "MemTotal: 8 kB\nMemAvailable: 4 kB\n");
    Counters read = read_node(proc / "").value_or(NodeCounters()).counters;
    read.read_at = at;
    return read;
  };
  const Counters before = counters("0 0 0 0 0 0 0 0", cpus_before, Millis());
  const Counters after =
      counters(fmt::format("{} 0 0 {} {} 0 0 0", busy, idle, iowait), cpus_after, Millis(10'000));
  return Sample::between(before, after).value_or(Sample()).load().cpu;
}

TEST(Sample, ANodeIsBusyWheneverItIsNotIdleThoughItMissesTicks) {
  EXPECT_EQ(NodeUseOf(500, 1400, 100, 2, 2), MilliCpu(500));
  EXPECT_EQ(NodeUseOf(900, 0, 0, 2, 2), MilliCpu(2000));
  EXPECT_EQ(NodeUseOf(900, 300, 100, 2, 2), MilliCpu(1600));
  EXPECT_EQ(NodeUseOf(900, 250'000, 0, 256, 256), MilliCpu(6000));
  EXPECT_EQ(NodeUseOf(500, 1500, 0, 2, 4), MilliCpu(500)) << "CPUs that came online were not busy";
}

}  // namespace
}  // namespace kerf::test
