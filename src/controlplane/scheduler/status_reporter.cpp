#include "controlplane/scheduler/status_reporter.h"

#include <algorithm>
#include <cstdint>
#include <utility>

namespace kerf {
namespace {

constexpr Millis kBetweenStatuses{1000};
constexpr Millis kPerReportedWrite{20};
constexpr std::int64_t kMaxPositionsPerReport = 200;
// A report is made now and then without any change, as time alone can make an expected start known.
constexpr Millis kReportStaleAfter{10'000};

}  // namespace

bool StatusReporter::is_due() const {
  const Millis now = clock_->now();
  return now >= not_before_ && !queue_statuses_->is_busy() &&
         (has_changes_ || queue_statuses_->has_failed() || now >= not_before_ + kReportStaleAfter);
}

void StatusReporter::publish(StatusReport report) {
  std::int64_t positions = 0;
  std::ranges::stable_sort(report.positions, {}, &QueuePosition::position);
  for (const QueuePosition& position : report.positions) {
    if (positions == kMaxPositionsPerReport) break;
    if (pod_statuses_->set_queue_position(position)) ++positions;
  }
  has_changes_ = positions == kMaxPositionsPerReport;

  queue_statuses_->clear_failure();
  const auto statuses = std::ranges::count_if(
      report.queues, [this](const QueueReport& queue) { return queue_statuses_->update(queue); });

  // The pause grows with the writes, and with the pending pods that the engine had to look at.
  not_before_ = clock_->now() + kBetweenStatuses + (kPerReportedWrite * (positions + statuses)) +
                Millis(std::ssize(report.positions) / 10);
  queues_ = std::move(report.queues);
  node_problems_.update(report.node_problems);
}

}  // namespace kerf
