#include "sim/run/recorder.h"

#include <algorithm>

namespace kerf {

Recorder::Recorder(const Ledger& ledger, const WorkloadMix& workload, MilliGpu capacity,
                   std::int64_t last_percent)
    : meter_(ledger, workload), capacity_(capacity), last_percent_(last_percent) {
  curve_.push_back(sample());
}

void Recorder::placed(const Request& request, NodeId node) {
  meter_.touch(node);
  arrived(request);
}

void Recorder::refused(const Request& request, Reason reason) {
  now_.refused += {1, request.total_gpu()};
  now_.refused_by_size[size_class_of(request.gpu)] += {1, request.total_gpu()};
  const ReasonKind kind = kind_of(reason);
  ++now_.refused_pods_by_reason[static_cast<std::size_t>(kind)];
  if (!first_refusal_load_ && (kind == ReasonKind::kFull || kind == ReasonKind::kFragmented)) {
    first_refusal_load_ = percent(now_.arrived.gpu + request.total_gpu());
  }
  arrived(request);
}

void Recorder::arrived(const Request& request) {
  now_.arrived += {1, request.total_gpu()};
  now_.arrived_by_size[size_class_of(request.gpu)] += {1, request.total_gpu()};
  if (capacity_ == MilliGpu()) return;
  while (next_percent_ <= last_percent_ && now_.arrived.gpu * 100 >= capacity_ * next_percent_) {
    now_.sample = sample();
    if (next_percent_ == 100) at_full_load_ = now_;
    curve_.push_back(now_.sample);
    curve_.back().load = static_cast<double>(next_percent_);
    next_percent_ += std::max<std::int64_t>(1, next_percent_ / 100);
  }
}

CurvePoint Recorder::sample() {
  CurvePoint sample{percent(now_.arrived.gpu), percent(now_.arrived.gpu - now_.refused.gpu),
                    meter_.measure()};
  for (double& amount : sample.fragmented) amount = percent(amount);
  return sample;
}

double Recorder::percent(double milli_gpu) const {
  return capacity_ == MilliGpu() ? 0 : 100 * milli_gpu / static_cast<double>(capacity_.count());
}

void Recorder::finish(RunResult& result) {
  now_.sample = sample();
  result.curve = std::move(curve_);
  result.at_full_load = at_full_load_;
  result.end = now_;
  result.first_refusal_load = first_refusal_load_;
}

}  // namespace kerf
