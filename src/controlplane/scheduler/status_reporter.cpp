#include "controlplane/scheduler/status_reporter.h"

#include <algorithm>
#include <cstdint>
#include <utility>

#include "base/log.h"

namespace kerf {
namespace {

constexpr Millis kBetweenStatuses{1000};
constexpr Millis kPerReportedWrite{20};
constexpr std::int64_t kMaxPositionsPerReport = 200;
constexpr int kPositionsPerPump = 1000;
// A report is made now and then without any change, as time alone can make an expected start known.
constexpr Millis kReportStaleAfter{10'000};

}  // namespace

bool StatusReporter::is_due() const {
  const Millis now = clock_->now();
  return now >= not_before_ && positions_.empty() && !queue_statuses_->is_busy() &&
         (has_changes_ || queue_statuses_->has_failed() || now >= not_before_ + kReportStaleAfter);
}

void StatusReporter::publish(StatusReport report) {
  positions_ = std::move(report.positions);
  // The heads of all queues come first. A report of one queue is in that order already.
  if (!std::ranges::is_sorted(positions_, {}, &QueuePosition::position)) {
    std::ranges::stable_sort(positions_, {}, &QueuePosition::position);
  }
  std::ranges::reverse(positions_);
  positions_written_ = 0;
  has_changes_ = false;

  queue_statuses_->clear_failure();
  const auto statuses = std::ranges::count_if(
      report.queues, [this](const QueueReport& queue) { return queue_statuses_->update(queue); });

  // The pause grows with the writes, and with the pending pods that the engine had to look at.
  not_before_ = clock_->now() + kBetweenStatuses + (kPerReportedWrite * statuses) +
                Millis(std::ssize(positions_) / 10);
  queues_ = std::move(report.queues);
  node_problems_.update(report.node_problems);
  for (const std::string& problem : report.topology_problems) {
    if (!std::ranges::binary_search(topology_problems_, problem)) log::warn("{}", problem);
  }
  topology_problems_ = std::move(report.topology_problems);
}

bool StatusReporter::pump() {
  for (int i = 0; i < kPositionsPerPump && !positions_.empty(); ++i) {
    const bool is_written = pod_statuses_->set_queue_position(positions_.back());
    positions_.pop_back();
    if (!is_written) continue;
    not_before_ += kPerReportedWrite;
    if (++positions_written_ == kMaxPositionsPerReport) {
      positions_.clear();
      has_changes_ = true;
    }
  }
  return !positions_.empty();
}

}  // namespace kerf
