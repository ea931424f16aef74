#include "controlplane/scheduler/scheduler.h"

#include "base/log.h"
#include "controlplane/scheduler/driver.h"
#include "k8s/fields/names.h"

namespace kerf {

class Scheduler::Parts {
 public:
  Parts(Api& api, SchedulerOptions options, SharedElection* election)
      : api_(&api),
        options_(std::move(options)),
        events_(api, std::string(names::kScheduler), options_.events_per_second),
        reported_at_(api.now()),
        election_(election) {
    options_.driver.engine.node_order = NodeOrder::kByName;
    options_.driver.engine.count_nodes = true;
    if (options_.lease && election_ == nullptr) {
      election_ = &own_election_.emplace(api, *options_.lease);
    }
    replace_driver();
    if (election_ == nullptr) driver_->lead({});
  }

  bool pump() {
    follow_election();
    if (driver_->should_be_replaced()) {
      const std::optional<Fence> fence = driver_->fence();
      log::info("listing the cluster again, for a new file of the journal");
      replace_driver();
      if (fence) driver_->lead(*fence);
    }
    const bool has_more = driver_->schedule();
    // Scheduling takes time, in which the term may have ended.
    if (driver_->leads() && (election_ == nullptr || election_->term() == term_)) driver_->write();
    events_.pump_after(driver_->urgent_writes());
    return has_more;
  }

  bool wind_down() {
    events_.pump();
    const bool settled = driver_->wind_down() && driver_->binder().is_settled();
    if (election_ != nullptr) {
      // A standby may be about to win, but it has bound nothing.
      if (settled) election_->resign();
      keep_campaigning();
    }
    return settled && (election_ == nullptr || election_->has_resigned()) && events_.waiting() == 0;
  }

  bool is_ready() const { return driver_->is_current(); }

  std::string metrics() {
    Metrics page;
    const Millis elapsed = api_->now() - std::exchange(reported_at_, api_->now());
    metrics_.report(driver_->engine(), driver_->leads() ? elapsed : Millis(), page);
    report_queues(driver_->reporter().queues(), page);
    if (driver_->autoscaler()) driver_->autoscaler()->report(page);
    page.gauge("kerf_leader", "1 on the replica that binds pods.", driver_->leads() ? 1 : 0);
    page.gauge("kerf_failing_watches", "Kinds of object that cannot be read just now.",
               static_cast<double>(driver_->informers().failing_kinds().size()));
    page.gauge("kerf_nodes_with_problems", "Nodes that are overbooked, or have too many devices.",
               static_cast<double>(driver_->reporter().nodes_with_problems()));
    page.gauge("kerf_unsent_binds", "Pods that have a node and whose binding is not sent yet.",
               static_cast<double>(driver_->binder().unsent()));
    page.gauge("kerf_unsent_events", "Events that wait to be written.",
               static_cast<double>(events_.waiting()));
    page.counter("kerf_dropped_events_total", "Events that were dropped without being written.",
                 static_cast<double>(events_.dropped()));
    return page.text() + metrics_.allocations().text();
  }

 private:
  void replace_driver() { driver_.emplace(*api_, options_.driver, events_, metrics_); }

  void keep_campaigning() {
    election_->note_progress();
    if (own_election_) own_election_->campaign();
  }

  void follow_election() {
    if (election_ == nullptr) return;
    keep_campaigning();
    const std::optional<LeaseTerm> term = election_->term();
    if (std::exchange(term_, term) == term) return;
    if (driver_->leads()) {
      log::warn("lost the Lease, and standing by");
      replace_driver();
    }
    if (!term) return;
    log::write(log::Level::kInfo, "leading", {{"identity", term->identity}, {"term", term->id}});
    driver_->lead({term->id, options_.lease->longest_write()});
  }

  Api* api_;
  SchedulerOptions options_;
  EventRecorder events_;
  SchedulerMetrics metrics_;
  Millis reported_at_;
  std::optional<SharedElection> own_election_;
  SharedElection* election_;       // Null without a Lease.
  std::optional<LeaseTerm> term_;  // The term in which the driver leads.
  std::optional<Driver> driver_;
};

Scheduler::Scheduler(Api& api, SchedulerOptions options, SharedElection* election)
    : parts_(std::make_unique<Parts>(api, std::move(options), election)) {}

Scheduler::~Scheduler() = default;

bool Scheduler::pump() { return parts_->pump(); }

bool Scheduler::wind_down() { return parts_->wind_down(); }

bool Scheduler::is_ready() const { return parts_->is_ready(); }

std::string Scheduler::metrics() { return parts_->metrics(); }

}  // namespace kerf
