#pragma once

#include <optional>

#include "sim/run/fragmentation.h"
#include "sim/run/run_result.h"

namespace kerf {

// Collects the figures of a RunResult during one run. It is told the outcome of each arrival.
class Recorder {
 public:
  // The curve ends at a load of `last_percent`.
  Recorder(const Ledger& ledger, const WorkloadMix& workload, MilliGpu capacity,
           std::int64_t last_percent);

  void placed(const Request& request, NodeId node);
  void refused(const Request& request, Reason reason);

  void finish(RunResult& result);

  const FragmentationMeter& meter() const { return meter_; }

 private:
  void arrived(const Request& request);
  CurvePoint sample();
  double percent(double milli_gpu) const;
  double percent(MilliGpu gpu) const { return percent(static_cast<double>(gpu.count())); }

  FragmentationMeter meter_;
  MilliGpu capacity_;
  std::int64_t next_percent_ = 1;
  std::int64_t last_percent_;
  Checkpoint now_;
  std::vector<CurvePoint> curve_;
  std::optional<Checkpoint> at_full_load_;
  std::optional<double> first_refusal_load_;
};

}  // namespace kerf
