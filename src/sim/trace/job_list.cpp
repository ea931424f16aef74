#include "sim/trace/job_list.h"

#include <algorithm>
#include <cstdint>

#include <fmt/format.h>

#include "model/limits.h"
#include "sim/trace/cell_time.h"

namespace kerf {

Result<TimedJob*> JobList::add(const CsvTable::Row& row, std::size_t tenant_column,
                               std::size_t priority_column, std::string name) {
  const std::string tenant(row.is_missing(tenant_column) ? "" : row.text(tenant_column));
  if (tenant.size() > kMaxNameBytes) {
    return row.reject(tenant_column, fmt::format("is over the limit of {} bytes.", kMaxNameBytes));
  }
  const auto [constraints, is_new] = by_tenant_.try_emplace(tenant);
  if (is_new) constraints->second = Shared(PodConstraints{.name_space = tenant});
  Pod pod{.name = name, .constraints = constraints->second};
  if (!row.is_missing(priority_column)) {
    pod.priority = static_cast<std::int32_t>(KERF_TRY(row.count(priority_column, 1'000'000'000)));
  }
  times_.emplace_back();
  return &jobs_.emplace_back(TimedJob{.name = std::move(name), .pods = {std::move(pod)}});
}

void JobList::set_times(std::optional<Millis> submitted, std::optional<Millis> started,
                        std::optional<Millis> ended) {
  times_.back() = {submitted, started, ended};
}

std::vector<TimedJob> JobList::finish() && {
  std::optional<Millis> first;
  Millis last;
  for (const auto& [submitted, started, ended] : times_) {
    for (const std::optional<Millis>& time : {submitted, started, ended}) {
      if (!time) continue;
      first = std::min(*time, first.value_or(*time));
      last = std::max(*time, last);
    }
  }
  // Times in seconds count from the beginning of the trace, and dates do not.
  const Millis beginning = first > kEarliestDate ? *first : Millis();
  for (std::size_t job = 0; job < jobs_.size(); ++job) {
    const auto& [submitted, started, ended] = times_[job];
    jobs_[job].submitted = submitted.value_or(beginning);
    jobs_[job].duration = ended.value_or(last) - started.value_or(jobs_[job].submitted);
  }
  return std::move(jobs_);
}

}  // namespace kerf
