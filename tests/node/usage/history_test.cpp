#include "node/usage/history.h"

#include <algorithm>
#include <csignal>
#include <filesystem>

#include <gmock/gmock.h>
#include <sys/resource.h>

#include "base/file.h"
#include "support/results.h"
#include "support/temp_folder.h"

namespace kerf::test {
namespace {

using testing::HasSubstr;

constexpr std::int64_t kRoomy = 1 << 26;

Result<> AddSample(History& history, std::int64_t cpu, std::int64_t second = 0, int pods = 1) {
  Sample sample;
  sample[Sample::kCpu] = cpu;
  sample[Sample::kGpu] = cpu / 2;
  std::vector<std::pair<Subject, Sample>> all(static_cast<std::size_t>(pods), {{}, sample});
  for (std::size_t i = 0; i < all.size(); ++i) {
    all[i].first = {std::to_string(i), "n/" + std::to_string(i)};
  }
  return history.add(Millis(1000 * second), all);
}

std::int64_t RowsIn(const std::string& path, bool of_periods = false) {
  return std::ranges::count(ValueOf(print_history(path, "n/0", of_periods)), '\n') - 1;
}

class HistoryFile : public testing::Test {
 protected:
  TempFolder folder_;
  std::string path_ = folder_ / "history.db";
};

TEST_F(HistoryFile, OldSamplesBecomePeriodsThatKeepPeaksAndPercentiles) {
  History history(path_, kRoomy);
  for (int i = 0; i <= 4 * 240; ++i) {
    ASSERT_TRUE(AddSample(history, i == 7 ? 9000 : 1 + (i % 240)));
  }
  EXPECT_EQ(RowsIn(path_), (3 * 240) + 1);
  EXPECT_EQ(RowsIn(path_, true), 4);
  EXPECT_THAT(ValueOf(print_history(path_, "n/0", true)), HasSubstr("n/0,,157,121,229,239,9000,"));
  const PodPast past = ValueOf(history.recent_past()).at("0");
  EXPECT_EQ(past.samples, (4 * 240) + 1);
  EXPECT_EQ(past.peak.cpu, MilliCpu(9000));
  EXPECT_EQ(past.gpu.peak, MilliGpu(4500));
  EXPECT_EQ(past.gpu.history.size(), 5);
}

TEST_F(HistoryFile, AClockThatJumpsLosesNothing) {
  History history(path_, kRoomy);
  for (const std::int64_t second : {1000LL, 1000LL, 5LL, 4'000'000'000LL, 1015LL}) {
    ASSERT_TRUE(AddSample(history, 1, second));
  }
  EXPECT_EQ(RowsIn(path_), 5);
}

TEST_F(HistoryFile, WhatWasAddedBeforeAKillIsThere) {
  const auto add_and_die = [this] {
    History history(path_, kRoomy);
    for (int i = 0; i < 300; ++i) KERF_CHECK(AddSample(history, i).has_value());
    KERF_CHECK(std::raise(SIGKILL) == 0);
  };
  EXPECT_EXIT(add_and_die(), testing::KilledBySignal(SIGKILL), "");
  History history(path_, kRoomy);
  ASSERT_TRUE(AddSample(history, 1));
  EXPECT_EQ(RowsIn(path_), 301);
  EXPECT_EQ(RowsIn(path_, true), 1);
}

TEST_F(HistoryFile, ItStaysWithinItsSize) {
  constexpr std::int64_t kMost = 400'000;
  {
    History history(path_, kMost);
    for (int i = 0; i < 1000; ++i) ASSERT_TRUE(AddSample(history, 100'000 + i, i, 40)) << i;
  }
  EXPECT_LE(std::filesystem::file_size(path_), kMost);
  EXPECT_EQ(RowsIn(path_, true), 4);
  EXPECT_THAT(ValueOf(print_history(path_, "n/0", false)), HasSubstr(",100999,"));
}

TEST_F(HistoryFile, WritesThatFailLeaveAGapAndNoDamage) {
  History history(path_, kRoomy);
  ASSERT_TRUE(AddSample(history, 1));
  rlimit usual{};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit tight{200'000, usual.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &tight);
  int added = 1;
  for (int i = 0; i < 100; ++i) added += AddSample(history, i, i, 100) ? 1 : 0;
  setrlimit(RLIMIT_FSIZE, &usual);
  ASSERT_NE(std::signal(SIGXFSZ, handler), SIG_ERR);
  EXPECT_LT(added, 100);
  ASSERT_TRUE(AddSample(history, 1));
  EXPECT_EQ(RowsIn(path_), added + 1);
}

TEST_F(HistoryFile, ACorruptFileIsSetAsideWhole) {
  {
    History history(path_, kRoomy);
    for (int i = 0; i < 50; ++i) ASSERT_TRUE(AddSample(history, i, i, 40));
  }
  std::string torn = ValueOf(read_file(path_));
  torn.replace(torn.size() / 2, 9000, 9000, 'x');
  int number = 0;
  for (const std::string& contents : {torn, std::string(5000, 'x')}) {
    folder_.write("history.db", contents);
    History history(path_, kRoomy);
    EXPECT_FALSE(AddSample(history, 1));
    ASSERT_TRUE(AddSample(history, 1));
    EXPECT_EQ(RowsIn(path_), 1);
    EXPECT_TRUE(ValueOf(read_file(path_ + ".corrupt-" + std::to_string(++number))) == contents);
  }
}

TEST_F(HistoryFile, ALaterVersionIsLeftAlone) {
  Database(path_, false).run("PRAGMA user_version = 2");
  const std::string before = ValueOf(read_file(path_));
  History history(path_, kRoomy);
  EXPECT_FALSE(AddSample(history, 1));
  EXPECT_TRUE(ValueOf(read_file(path_)) == before);
  EXPECT_THAT(ErrorOf(print_facts(path_)), HasSubstr("not a history of version 1"));
}

// The tables as version 1 has them on users' nodes. This test must never change.
TEST_F(HistoryFile, TheTablesOfVersionOneOpen) {
  {
    Database old(path_, false);
    for (const char* statement :
         {"CREATE TABLE facts (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID",
          "CREATE TABLE subjects (id INTEGER PRIMARY KEY, uid TEXT, pod TEXT, container TEXT)",
          "CREATE TABLE ticks (tick INTEGER PRIMARY KEY, time INTEGER)",
          ("CREATE TABLE samples (tick, subject, cpu_milli, memory_kib, throttled_milli, "
           "cpu_pressure_milli, memory_pressure_milli, io_pressure_milli, cpi_milli, gpu_milli, "
           "gpu_memory_kib, PRIMARY KEY (tick, subject)) WITHOUT ROWID"),
          "INSERT INTO facts VALUES ('kernel', '6.1')",
          "INSERT INTO subjects VALUES (1, '0', 'n/0', '')", "INSERT INTO ticks VALUES (0, 60)",
          "INSERT INTO samples VALUES (0, 1, 1, 2, 3, 4, 5, 6, NULL, 8, 9)",
          "PRAGMA user_version = 1"}) {
      old.run(statement);
    }
  }
  History history(path_, kRoomy);
  ASSERT_TRUE(AddSample(history, 1));
  ASSERT_TRUE(history.set_facts({{"node", "a"}}));
  EXPECT_EQ(ValueOf(print_facts(path_)), "kernel=6.1\nnode=a\n");
  EXPECT_THAT(ValueOf(print_history(path_, "n/0", false)),
              HasSubstr("1970-01-01T00:01:00Z,n/0,,1,2,3,4,5,6,,8,9\n"));
}

}  // namespace
}  // namespace kerf::test
