// Measures how well MIG instances are packed. The shares of a pod list are rounded up to an H100's
// profiles, and arrive in random order. A pod that does not fit at once is turned away.
//
// Usage: kerf_mig_bench POD_LIST

#include <algorithm>
#include <array>
#include <chrono>
#include <numeric>
#include <set>

#include <fmt/core.h>

#include "base/random.h"
#include "model/gpu_kind.h"
#include "scheduler/engine.h"
#include "sim/run/packing_lp.h"
#include "sim/trace/input_files.h"

namespace kerf {
namespace {

constexpr int kNodes = 100;
constexpr int kGpusPerNode = 8;
constexpr int kGpus = kNodes * kGpusPerNode;
constexpr std::uint64_t kSeeds = 20;

using Counts = std::vector<int>;  // One number for each of h100_profiles().

const MigProfiles& h100_profiles() {
  const auto profile = [](const char* name, int compute, int size, const std::vector<int>& starts) {
    MigProfile made{name, MilliGpu(1000 * compute / 7), kGibibyte * 10 * size};
    for (const int start : starts) {
      made.placements.push_back({start, static_cast<MigSlices>(((1 << size) - 1) << start)});
    }
    return made;
  };
  static const MigProfiles all = {profile("1g.10gb", 1, 1, {0, 1, 2, 3, 4, 5, 6}),
                                  profile("1g.20gb", 1, 2, {0, 2, 4, 6}),
                                  profile("2g.20gb", 2, 2, {0, 2, 4}),
                                  profile("3g.40gb", 3, 4, {0, 4}),
                                  profile("4g.40gb", 4, 4, {0}),
                                  profile("7g.80gb", 7, 8, {0})};
  return all;
}

double size_of(std::size_t profile) {
  return static_cast<double>(h100_profiles()[profile].part().count()) / 1000;
}

// Every set of instances that one GPU can hold.
std::vector<Counts> all_layouts() {
  std::set<std::pair<MigSlices, Counts>> seen;
  std::vector<std::pair<MigSlices, Counts>> open = {{0, Counts(h100_profiles().size())}};
  std::set<Counts> layouts;
  while (!open.empty()) {
    const auto [used, counts] = open.back();
    open.pop_back();
    if (!seen.emplace(used, counts).second) continue;
    if (room_for_profiles(h100_profiles(), used) == MilliGpu()) layouts.insert(counts);
    for (std::size_t i = 0; i < counts.size(); ++i) {
      for (const MigPlacement& one : h100_profiles()[i].placements) {
        if ((one.slices & used) == 0) ++open.emplace_back(used | one.slices, counts).second[i];
      }
    }
  }
  return {layouts.begin(), layouts.end()};
}

// A pod arrives, or the pod with this number leaves.
struct Change {
  std::size_t pod = 0;
  bool arrives = true;
  bool is_measured = false;  // The allocation is noted after this change.
};

struct Stream {
  std::vector<MilliGpu> shares;
  std::vector<std::size_t> profiles;
  std::vector<Change> changes;
};

// Pods arrive until they ask for `load` times the cluster. With departures, pods then go on
// arriving while random ones leave, until each has been replaced about ten times.
Stream make_stream(const std::vector<MilliGpu>& urn, double load, bool has_departures,
                   std::uint64_t seed) {
  Random random(seed, Random::Stream::kNodeTypes);
  Stream stream;
  std::vector<std::size_t> present;
  double asked = 0;
  const auto fill = [&] {
    while (asked < load * kGpus) {
      const GpuDemand share =
          GpuDemand::share(stream.shares.emplace_back(urn[random.below(urn.size())]));
      const auto profile = std::ranges::find_if(
          h100_profiles(), [&](const MigProfile& one) { return holds(one, share); });
      present.push_back(stream.profiles.size());
      asked += size_of(stream.profiles.emplace_back(profile - h100_profiles().begin()));
      stream.changes.push_back({present.back()});
    }
  };
  fill();
  const std::size_t departures = has_departures ? 10 * present.size() : 0;
  for (std::size_t i = 0; i < departures; ++i) {
    std::swap(present[random.below(present.size())], present.back());
    stream.changes.push_back({present.back(), false});
    asked -= size_of(stream.profiles[present.back()]);
    present.pop_back();
    fill();
    stream.changes.back().is_measured = 2 * i > departures && i % 200 == 0;
  }
  stream.changes.back().is_measured = true;
  return stream;
}

// The mean percentage of the cluster that is allocated. place(pod) returns whether the pod runs.
template <typename Place, typename Remove>
double play(const Stream& stream, Place place, Remove remove) {
  std::vector<bool> runs(stream.profiles.size());
  double allocated = 0;
  std::vector<double> samples;
  for (const auto& [pod, arrives, is_measured] : stream.changes) {
    if (arrives) runs[pod] = place(pod);
    if (!arrives && runs[pod]) remove(pod);
    if (runs[pod]) allocated += (arrives ? 1 : -1) * size_of(stream.profiles[pod]);
    if (is_measured) samples.push_back(100 * allocated / kGpus);
  }
  return std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(samples.size());
}

double by_first_fit(const Stream& stream) {
  std::vector<MigSlices> used(kGpus);
  std::vector<std::pair<std::size_t, MigSlices>> held(stream.profiles.size());
  const auto place = [&](std::size_t pod) {
    for (std::size_t gpu = 0; gpu < used.size(); ++gpu) {
      for (const MigPlacement& one : h100_profiles()[stream.profiles[pod]].placements) {
        if ((one.slices & used[gpu]) != 0) continue;
        used[gpu] |= one.slices;
        held[pod] = {gpu, one.slices};
        return true;
      }
    }
    return false;
  };
  return play(stream, place, [&](std::size_t pod) { used[held[pod].first] ^= held[pod].second; });
}

// `gpus` has the number of GPUs with each layout. A pod takes the smallest free instance that holds
// it, and counts as its own profile.
double by_static_layouts(const Stream& stream, const std::vector<Counts>& layouts,
                         const std::vector<int>& gpus) {
  Counts free(h100_profiles().size());
  for (std::size_t layout = 0; layout < layouts.size(); ++layout) {
    for (std::size_t i = 0; i < free.size(); ++i) free[i] += gpus[layout] * layouts[layout][i];
  }
  std::vector<std::size_t> held(stream.profiles.size());
  const auto place = [&](std::size_t pod) {
    for (held[pod] = stream.profiles[pod]; held[pod] < free.size(); ++held[pod]) {
      if (free[held[pod]] > 0) return --free[held[pod]] >= 0;
    }
    return false;
  };
  return play(stream, place, [&](std::size_t pod) { ++free[held[pod]]; });
}

// Moves ever fewer GPUs from one layout to another, for as long as that helps on `training`.
std::vector<int> best_static_layouts(const std::vector<Stream>& training,
                                     const std::vector<Counts>& layouts) {
  std::vector<int> gpus(layouts.size());
  gpus.front() = kGpus;
  const auto worth = [&] {
    double sum = 0;
    for (const Stream& stream : training) sum += by_static_layouts(stream, layouts, gpus);
    return sum;
  };
  double best = worth();
  for (int step = 256; step > 0;) {
    const double before = best;
    for (std::size_t move = 0; move < gpus.size() * gpus.size(); ++move) {
      const std::vector<int> old = gpus;
      gpus[move % gpus.size()] += step;
      gpus[move / gpus.size()] -= step;
      if (gpus[move / gpus.size()] >= 0 && worth() > best) {
        best = worth();
      } else {
        gpus = old;
      }
    }
    if (best == before) step /= 2;
  }
  return gpus;
}

// The most GPUs that any choice of these instances could hold. It is the optimum of a linear
// program over the layouts.
double most_held(const Counts& instances, const std::vector<Counts>& layouts) {
  PackingLp program;
  const int of_gpus = program.add_row(kGpus);
  std::vector<int> of_instances;
  for (std::size_t i = 0; i < instances.size(); ++i) {
    of_instances.push_back(program.add_row(0));
    program.add_column(size_of(i), {{of_instances.back(), 1}, {program.add_row(instances[i]), 1}});
  }
  for (const Counts& layout : layouts) {
    PackingLp::Entries entries = {{of_gpus, 1}};
    for (std::size_t i = 0; i < layout.size(); ++i) {
      entries.emplace_back(of_instances[i], -layout[i]);
    }
    program.add_column(0, entries);
  }
  return program.upper_bound();
}

// An ideal scheduler that may move every pod at any time, and accepts each pod that can then fit.
double by_repacking(const Stream& stream, const std::vector<Counts>& layouts) {
  Counts running(h100_profiles().size());
  double held = 0;
  const auto change = [&](std::size_t pod, int count) {
    running[stream.profiles[pod]] += count;
    held += count * size_of(stream.profiles[pod]);
  };
  const auto place = [&](std::size_t pod) {
    change(pod, 1);
    if (most_held(running, layouts) > held - 1e-6) return true;
    change(pod, -1);
    return false;
  };
  return play(stream, place, [&](std::size_t pod) { change(pod, -1); });
}

// What no scheduler can exceed, even if it may also refuse, stop and resume any pod.
double ceiling(const Stream& stream, const std::vector<Counts>& layouts) {
  Counts present(h100_profiles().size());
  std::vector<double> samples;
  for (const auto& [pod, arrives, is_measured] : stream.changes) {
    present[stream.profiles[pod]] += arrives ? 1 : -1;
    if (is_measured) samples.push_back(100 * most_held(present, layouts) / kGpus);
  }
  return std::accumulate(samples.begin(), samples.end(), 0.0) / static_cast<double>(samples.size());
}

// Adds the time that the engine took to `seconds`.
double by_kerf(const Stream& stream, Isolation isolation, double& seconds) {
  Engine engine({.policy = "kerf", .preempts = false, .keep_room_after = std::nullopt});
  Node node{.cpu = MilliCpu(64'000), .gpus = identical_gpus(kGpusPerNode, "H100", kGibibyte * 80)};
  for (Gpu& gpu : node.gpus) {
    gpu.mig_profiles = Shared(h100_profiles());
    gpu.pools = {GpuPool(), GpuPool::shares()};
    for (const MigProfile& one : h100_profiles()) {
      gpu.pools->push_back(GpuPool::mig_profile(one.name));
    }
  }
  for (int i = 0; i < kNodes; ++i) {
    node.name = std::to_string(i);
    engine.step(Millis(), {event::NodeChanged{node}});
  }
  const Shared extras(GpuExtras{.isolation = isolation});
  const auto remove = [&](std::size_t pod) {
    engine.step(Millis(), {event::PodRemoved{PodId(pod)}});
  };
  const auto place = [&](std::size_t pod) {
    const Pod pending{.request = {.gpu = GpuDemand::share(stream.shares[pod]), .extras = extras}};
    const auto actions = engine.step(Millis(), {event::PodPending{PodId(pod), pending}});
    if (std::holds_alternative<action::Bind>(actions.at(0))) return true;
    remove(pod);
    return false;
  };
  const auto start = std::chrono::steady_clock::now();
  const double allocated = play(stream, place, remove);
  seconds += std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return allocated;
}

void compare(const std::vector<MilliGpu>& urn, double load, bool has_departures) {
  const std::vector<Counts> layouts = all_layouts();
  std::vector<Stream> training;
  for (std::uint64_t seed = 101; seed <= 103; ++seed) {
    training.push_back(make_stream(urn, load, has_departures, seed));
  }
  const std::vector<int> fixed = best_static_layouts(training, layouts);
  std::array<double, 5> sums{};
  double with_mig = 0;
  double without_mig = 0;
  for (std::uint64_t seed = 1; seed <= kSeeds; ++seed) {
    const Stream stream = make_stream(urn, load, has_departures, seed);
    sums[0] += by_static_layouts(stream, layouts, fixed) / kSeeds;
    sums[1] += by_first_fit(stream) / kSeeds;
    sums[2] += by_kerf(stream, Isolation::kMig, with_mig) / kSeeds;
    sums[3] += by_repacking(stream, layouts) / kSeeds;
    sums[4] += ceiling(stream, layouts) / kSeeds;
    by_kerf(stream, Isolation::kNone, without_mig);
  }
  const auto closed = [&sums](double bound) {
    const double gap = bound - sums[1];
    return gap < 0.05 ? "-" : fmt::format("{:.0f}%", 100 * (sums[2] - sums[1]) / gap);
  };
  fmt::print("{:<10} {:>4.0f}% {:>7.2f} {:>9.2f} {:>7.2f} {:>9.2f} {:>7} {:>8.2f} {:>7} {:>5.2f}\n",
             has_departures ? "yes" : "no", 100 * load, sums[0], sums[1], sums[2], sums[3],
             closed(sums[3]), sums[4], closed(sums[4]), with_mig / without_mig);
}

}  // namespace
}  // namespace kerf

int main(int argc, char** argv) {
  using namespace kerf;
  InputExtras extras;
  const auto pods = argc == 2 ? read_pods(argv[1], extras) : bad_input("give one pod list.");
  if (!pods) {
    fmt::print(stderr, "error: {}\n", pods.error().message);
    return 2;
  }
  std::vector<MilliGpu> urn;
  for (const Pod& pod : *pods) {
    if (pod.request.gpu.is_share()) urn.push_back(pod.request.gpu.each);
  }
  fmt::print(
      "departures  load  static first fit    kerf repacking  closed  ceiling  closed  cost\n");
  for (const bool has_departures : {false, true}) {
    for (const double load : {0.9, 1.0, 1.2}) {
      if (!urn.empty()) compare(urn, load, has_departures);
    }
  }
  return 0;
}
