#include "tools/evaluate/evaluation.h"

#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "base/text.h"

namespace kerf {
namespace {

constexpr double kHoursInAMonth = 730;

double in_whole_gpus(MilliGpu amount) { return static_cast<double>(amount.count()) / 1000; }

}  // namespace

bool HalfGpuChooser::apply(Request& request) {
  if (request.gpu != GpuDemand::whole(1) || request.pool.is_claims() ||
      request.pool.is_mig_profile()) {
    return false;
  }
  ++seen_;
  if (seen_ * percent_ / 100 == (seen_ - 1) * percent_ / 100) return false;
  request.gpu = GpuDemand::share(MilliGpu(500));
  if (request.pool.is_model()) request = request.only_on({request.pool.name()});
  request.pool = request.pool.of_any_model();
  return true;
}

Replay with_features(Replay replay, std::size_t last, const Assumptions& assumptions) {
  replay.engine.policy = last == 0 ? "kube-scheduler" : std::string(kDefaultPolicy);
  HalfGpuChooser chooser(assumptions);
  for (TimedJob& job : replay.jobs) {
    for (Pod& pod : job.pods) {
      if (last < 2) pod.request = pod.request.in_whole_gpus();
      if (last == 2 && job.pods.size() == 1) chooser.apply(pod.request);
    }
  }
  return replay;
}

CommandOutput report_of_gains(const GpusWon& won, MilliGpu capacity,
                              const Assumptions& assumptions) {
  CommandOutput output{"evaluate"};
  MilliGpu total;
  std::vector<std::string> parts;
  for (std::size_t gain = 0; gain < kGains.size(); ++gain) {
    total += won.at(gain);
    parts.push_back(fmt::format("{:g} from {}", in_whole_gpus(won.at(gain)), kGains.at(gain)));
    output.figures.emplace_back(fmt::format("gpus_won_by_{}", kGains.at(gain)), won.at(gain));
  }
  output.figures.insert(output.figures.end(), {{"gpus_won", total}, {"gpus", capacity}});
  output.summary.push_back(fmt::format(
      "Kerf would {} {:g} of the cluster's {}: {}.", total < MilliGpu() ? "lose" : "win",
      std::abs(in_whole_gpus(total)), in_gpus(capacity), fmt::join(parts, ", ")));
  if (!assumptions.price) return output;
  const double monthly = in_whole_gpus(total) * *assumptions.price * kHoursInAMonth;
  const int decimals = std::llround(*assumptions.price * 1000) % 10 == 0 ? 2 : 3;
  output.figures.emplace_back("saving_per_month", monthly);
  output.summary.push_back(fmt::format("At {:.{}f} for a GPU-hour, that is {} a month.",
                                       *assumptions.price, decimals,
                                       with_commas(std::llround(std::abs(monthly)))));
  return output;
}

void add_assumptions(std::vector<std::string> own, const Assumptions& assumptions,
                     CommandOutput& output) {
  own.push_back(assumptions.half_gpu_percent > 0
                    ? fmt::format("{}% of the one-GPU jobs would run as fast on half a GPU.",
                                  assumptions.half_gpu_percent)
                    : "Every job needs all that it asks for. --half-gpu-percent assumes that some "
                      "could share.");
  if (assumptions.price) own.emplace_back("A month has 730 hours, and every GPU costs the same.");
  CommandOutput::Table& table =
      output.add_table("assumptions", "What this assumes", {"assumption"});
  for (std::string& sentence : own) table.rows.push_back({std::move(sentence)});
}

}  // namespace kerf
