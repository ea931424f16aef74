// Fills a history with 30 days of samples for a node, 250 pods and their containers, and prints its
// size. Exits with 1 if the size reaches 200 MB. The arguments are the path of a new file and the
// number of containers per pod.
//
// The size of a period's summary does not depend on its samples. So all but the last hours are
// copies of the first hour, which saves adding 170,000 samples.

#include <cstdint>
#include <filesystem>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "base/random.h"
#include "node/usage/history.h"

namespace kerf {
namespace {

using Samples = std::vector<std::pair<Subject, Sample>>;

void add_period(History& history, Samples& samples, Random& random) {
  for (std::int64_t i = 0; i < History::kSamplesPerPeriod; ++i) {
    for (auto& [subject, sample] : samples) {
      for (std::size_t metric = 0; metric < Sample::kNames.size(); ++metric) {
        const bool is_in_kib = metric == Sample::kMemory || metric == Sample::kGpuMemory;
        if (metric >= Sample::kCyclesPerInstruction && !subject.container.empty()) continue;
        sample[metric] = static_cast<std::int64_t>(random.below(is_in_kib ? 80'000'000 : 1000));
      }
    }
    KERF_CHECK(history.add(Millis(1'800'000'000'000), samples).has_value());
  }
}

int run(const std::string& path, int containers) {
  Samples samples(1);
  for (int pod = 0; pod < 250; ++pod) {
    for (int i = 0; i <= containers; ++i) {
      samples.emplace_back(Subject{fmt::format("{:036}", pod), fmt::format("research/{:030}", pod),
                                   i == 0 ? "" : fmt::format("container-{}", i)},
                           Sample());
    }
  }
  Random random(1, Random::Stream::kUsage);
  {
    History history(path, std::int64_t{1} << 40);
    for (std::int64_t i = 0; i <= History::kPeriodsInFull; ++i) {
      add_period(history, samples, random);
    }
    Database database(path, false);
    database.run("CREATE TEMP TABLE first AS SELECT * FROM periods WHERE period = 0");
    for (std::int64_t i = History::kPeriodsInFull; i < History::kPeriodsKept; ++i) {
      database.run("UPDATE first SET period = ?", {i});
      database.run("INSERT INTO periods SELECT * FROM first");
    }
    KERF_CHECK(!database.take_fault());
  }
  const double megabytes = static_cast<double>(std::filesystem::file_size(path)) / 1e6;
  fmt::print("30 days of {} subjects: {:.1f} MB\n", samples.size(), megabytes);
  return megabytes < 200 ? 0 : 1;
}

}  // namespace
}  // namespace kerf

int main(int argc, char** argv) {
  const std::vector<std::string> arguments(argv + 1, argv + argc);
  if (arguments.size() != 2 || std::filesystem::exists(arguments[0])) {
    fmt::print(stderr, "usage: kerf_history_bench NEW-FILE CONTAINERS\n");
    return 2;
  }
  return kerf::run(arguments[0], std::stoi(arguments[1]));
}
