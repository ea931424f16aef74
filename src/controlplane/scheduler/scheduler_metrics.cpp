#include "controlplane/scheduler/scheduler_metrics.h"

#include <algorithm>

#include <absl/container/flat_hash_map.h>

#include "model/gpu_name.h"

namespace kerf {
namespace {

// Sums GPUs by model. It is called for every GPU of the cluster, so it builds a model's name only
// once, and looks a model up only if the GPU before had another.
class ModelTotals {
 public:
  struct Totals {
    double healthy = 0;
    absl::flat_hash_map<std::string_view, double> allocated;  // By namespace.
  };

  Totals& of(const Gpu& gpu, ModelId model) {
    const Key key{model, gpu.mig_profile};
    if (last_ != nullptr && key == last_key_) return *last_;
    Totals*& totals = by_key_[key];
    if (totals == nullptr) totals = &by_name_[model_name(gpu)];
    last_key_ = key;
    last_ = totals;
    return *totals;
  }

  const std::map<std::string, Totals>& by_name() const { return by_name_; }

 private:
  using Key = std::pair<ModelId, std::string_view>;  // The second is the MIG profile.

  std::map<std::string, Totals> by_name_;
  std::map<Key, Totals*> by_key_;
  Key last_key_;
  Totals* last_ = nullptr;
};

}  // namespace

void SchedulerMetrics::count_bind(Millis since_seen) {
  ++binds_;
  seconds_to_bind_.observe(static_cast<double>(since_seen.count()) / 1000);
}

void SchedulerMetrics::count_forecasts(const ForecastRecord& record) {
  forecasts_.earlier += record.earlier;
  forecasts_.within += record.within;
  forecasts_.later += record.later;
  forecasts_.loss += record.loss;
}

void SchedulerMetrics::report(const Engine& engine, Millis led, Metrics& page) {
  page.counter("kerf_binds_total", "Pods bound.", binds_);
  page.counter("kerf_bind_errors_total", "Attempts to bind that failed or timed out.",
               bind_errors_);
  page.histogram("kerf_time_to_bind_seconds", "From first seeing a pod to binding it.",
                 seconds_to_bind_);
  page.counter("kerf_turns_total", "Scheduling attempts.",
               static_cast<double>(engine.counts().attempts));
  for (std::size_t kind = 0; kind < kReasonKindNames.size(); ++kind) {
    page.gauge("kerf_waiting_pods",
               "Unschedulable pods, by reason: never_fits, full, fragmented, held or constrained.",
               static_cast<double>(engine.counts().waiting[kind]),
               {{"reason", std::string(kReasonKindNames[kind])}});
  }
  for (std::size_t cause = 0; cause < kEvictionCauseNames.size(); ++cause) {
    page.counter("kerf_evictions_total", "Pods evicted, by cause.", evictions_[cause],
                 {{"cause", std::string(kEvictionCauseNames[cause])}});
  }
  for (const auto& [start, jobs] : {std::pair("earlier", forecasts_.earlier),
                                    {"within", forecasts_.within},
                                    {"later", forecasts_.later}}) {
    page.counter("kerf_forecasts_total",
                 "Jobs that have started after a forecast, by their start: earlier than its 80% "
                 "range, within it, or later.",
                 static_cast<double>(jobs), {{"start", start}});
  }
  page.counter("kerf_forecast_loss_total",
               "The sum of the pinball losses of those forecasts, on the scale log(1 + minutes).",
               forecasts_.loss);
  report_gpus(engine, led, page);
}

void report_queues(std::span<const QueueReport> queues, Metrics& page) {
  for (const QueueReport& queue : queues) {
    if (queue.milli_gpu_hours_used) {
      page.gauge("kerf_queue_budget_used_gpu_hours",
                 "The weighted GPU-hours in the window of a queue's budget.",
                 static_cast<double>(*queue.milli_gpu_hours_used) / 1000, {{"queue", queue.name}});
    }
    for (const auto& [state, amounts] : {std::pair("guarantee", &queue.guarantee),
                                         {"used", &queue.used},
                                         {"borrowed", &queue.borrowed},
                                         {"waiting", &queue.waiting}}) {
      double milli = 0;
      for (const auto& [key, amount] : *amounts) {
        if (key.kind == QuotaKey::Kind::kGpu) milli += static_cast<double>(amount);
      }
      page.gauge("kerf_queue_gpus",
                 "The GPUs of each queue, by state: guarantee, used, borrowed or waiting.",
                 milli / 1000, {{"queue", queue.name}, {"state", state}});
    }
  }
}

void SchedulerMetrics::report_gpus(const Engine& engine, Millis led, Metrics& page) {
  const Ledger& ledger = engine.ledger();
  ModelTotals models;
  ledger.for_each_node([&](NodeId id) {
    const std::vector<Gpu>& gpus = ledger.node(id).gpus;
    const auto totals_of = [&](std::size_t gpu) -> ModelTotals::Totals& {
      return models.of(gpus[gpu], ledger.state(id).gpus[gpu].model);
    };
    for (std::size_t gpu = 0; gpu < gpus.size(); ++gpu) {
      totals_of(gpu).healthy += gpus[gpu].healthy ? 1 : 0;
    }
    for (const Booking& booking : ledger.bookings(id)) {
      for (const GpuAllocation& allocation : booking.gpus) {
        if (!booking.is_a_pod()) continue;
        totals_of(allocation.gpu).allocated[booking.constraints->name_space] +=
            gpus_in(allocation, gpus[allocation.gpu]);
      }
    }
  });

  std::map<std::pair<std::string_view, std::string_view>, double> allocated;
  for (const auto& [model, totals] : models.by_name()) {
    page.gauge("kerf_gpus", "GPUs that are healthy and not cordoned.", totals.healthy,
               {{"model", model}});
    for (const auto& [name_space, count] : totals.allocated) allocated[{name_space, model}] = count;
  }
  for (const auto& [key, count] : allocated) {
    const std::pair<std::string, std::string> owned(key);
    page.gauge("kerf_allocated_gpus", "GPUs that pods hold, with shares as fractions.", count,
               {{"namespace", owned.first}, {"model", owned.second}});
    gpu_hours_[owned] += count * static_cast<double>(led.count()) / 3.6e6;
  }
  for (const auto& [key, hours] : gpu_hours_) {
    page.counter("kerf_gpu_hours_total",
                 "GPU-hours held by pods. Only the leader counts them, so sum over the replicas.",
                 hours, {{"namespace", key.first}, {"model", key.second}});
  }
  // Otherwise short-lived namespaces would add series without end.
  std::erase_if(gpu_hours_, [&](const auto& entry) {
    return led > Millis() && engine.object_store().find<Namespace>(entry.first.first) == nullptr;
  });
}

}  // namespace kerf
