#include "controlplane/scheduler/driver.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <fmt/format.h>

#include "base/log.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "k8s/informers/collections.h"
#include "k8s/objects/load_codec.h"
#include "k8s/objects/mix_codec.h"
#include "k8s/objects/queue_codec.h"
#include "tools/snapshot/formats.h"

namespace kerf {
namespace {

// Keeps a step short, so that the Lease is renewed in time however many pods wait.
constexpr std::size_t kAttemptsPerStep = 64;
// Deciding far ahead of the API server would only make a pod of higher priority wait.
constexpr std::size_t kMostUnsentBinds = 128;

// Statuses and places in line are a courtesy, so they are written at a modest rate.
constexpr Millis kBetweenStatuses{1000};
constexpr Millis kPerReportedWrite{20};
constexpr std::int64_t kMostPlacesPerReport = 200;

// Past use fades with time alone.
constexpr Millis kLongestRest{10'000};
// After this, kerf what-if knows what the leader knows.
constexpr Millis kBetweenSavesOfTheMix{10'000};

}  // namespace

Driver::Driver(Api& api, DriverOptions options, EventRecorder& events, SchedulerMetrics& metrics)
    : api_(&api),
      options_(std::move(options)),
      engine_(options_.engine),
      view_(api),
      status_updater_(api, view_, events),
      binder_(api, {&engine_, &view_, &status_updater_, &events, &metrics}),
      evictor_(api, view_, events, metrics),
      queue_statuses_(api),
      volcano_groups_(api, options_.enqueues_all_volcano_groups),
      tier_keeper_(api, view_, events, engine_.ledger()),
      share_keeper_(api, view_, events),
      watches_(api) {
  if (options_.journal) journal_.emplace(*options_.journal, options_.engine);
  for (Reflector::Options& collection : collections_for(view_)) follow(std::move(collection));
}

void Driver::follow(Reflector::Options collection) {
  const auto also_tell = [&collection](auto* writer, auto changed, auto removed) {
    collection.on_change = [=, tell_view = collection.on_change](const Json& object) {
      tell_view(object);
      (writer->*changed)(object);
    };
    collection.on_remove = [=, tell_view = collection.on_remove](const std::string& name) {
      tell_view(name);
      (writer->*removed)(name);
    };
  };
  const std::string& path = collection.path;
  if (path == kNodeUsagesPath && !options_.engine.load_rules) {
    if (!options_.manages_tiers) return;
    collection.on_change = [](const Json& /*object*/) {};
    collection.on_remove = [](const std::string& /*name*/) {};
  }
  if (path == kQueuesPath) {
    also_tell(&queue_statuses_, &QueueStatusController::object_changed,
              &QueueStatusController::object_removed);
  }
  if (path == kVolcanoGroupsPath) {
    also_tell(&volcano_groups_, &VolcanoGroupController::object_changed,
              &VolcanoGroupController::object_removed);
  }
  if (path == "/api/v1/nodes") {
    also_tell(&share_keeper_, &ShareEvictionController::node_changed,
              &ShareEvictionController::node_removed);
  }
  if (options_.manages_tiers) {
    if (path == "/api/v1/nodes") {
      also_tell(&tier_keeper_, &TierController::node_changed, &TierController::node_removed);
    }
    if (path == kNodeUsagesPath) {
      also_tell(&tier_keeper_, &TierController::usage_changed, &TierController::usage_removed);
    }
  }
  watches_.add(std::move(collection));
}

void Driver::lead(Fence fence) {
  if (options_.config_maps) start_keeping(*options_.config_maps);
  fence_ = std::move(fence);
  watches_.list_what_leaders_write();
  // The last leader may have lowered a tier's capacity.
  if (options_.manages_tiers) watches_.list_again("/api/v1/nodes");
  has_news_to_report_ = true;
}

void Driver::start_keeping(const ConfigMapLocation& place) {
  const auto read_use = [](const std::string& text) -> Result<Event> {
    return event::UseRestored{KERF_TRY(decode_recent_use(text))};
  };
  const auto write_use = [this]() -> std::optional<std::string> {
    if (engine_.object_store().all<Queue>().empty()) return std::nullopt;
    return encode_recent_use(engine_.recent_use());
  };
  stores_.emplace_back(*api_, ConfigMapStore::Subject{place.name_space, place.prefix + "-use",
                                                      "use.json", read_use, write_use});

  stores_.emplace_back(
      *api_, ConfigMapStore::Subject{place.name_space,
                                     place.prefix + "-settings",
                                     "settings.json",
                                     {},
                                     [text = encode_settings(options_.engine)] { return text; }});
  if (!options_.engine.mix && !is_given_workload_mix(options_.engine.policy)) keep_the_mix(place);
}

void Driver::keep_the_mix(const ConfigMapLocation& place) {
  const auto read_mix = [](const std::string& text) -> Result<Event> {
    LearnedWorkload learned = KERF_TRY(decode_mix(text));
    log::info("going on from a learnt mix of {}", count_of(learned.mix.size(), "request"));
    return event::MixRestored{std::move(learned)};
  };
  const auto write_mix = [this, last = std::string()]() mutable -> std::optional<std::string> {
    const LearnedWorkload learned = engine_.learned().value();
    if (learned.mix.empty()) return std::nullopt;
    std::string text = encode_mix(learned);
    // It goes on from what it publishes, so that whoever reads that decides as it does.
    if (auto saved = decode_mix(text); saved && std::exchange(last, text) != text) {
      view_.add(event::MixRestored{std::move(*saved)});
    }
    return text;
  };
  stores_.emplace_back(
      *api_, ConfigMapStore::Subject{place.name_space, place.prefix + "-mix", "mix.json", read_mix,
                                     write_mix, kBetweenSavesOfTheMix});
}

std::vector<Action> Driver::step(Millis now, std::vector<Event> events, std::size_t turns) {
  const std::optional<Millis> due = turns > 0 ? engine_.next_step_at() : std::nullopt;
  if (events.empty() && (!due || *due > now) && now < stepped_at_ + kLongestRest) return {};
  stepped_at_ = now;
  if (!journal_ || !journal_->is_open()) return engine_.step(now, std::move(events), turns);
  std::vector<Action> actions = engine_.step(now, events, turns);
  journal_->write(
      {now, false, turns, std::move(events), recorded_actions_of(actions, engine_.ledger())});
  return actions;
}

bool Driver::should_be_replaced() {
  return journal_ && journal_->wants_a_new_file() && binder_.is_idle() && evictor_.is_idle() &&
         save_for_the_last_time();
}

// A list does not show a pod that came and went just before it, although its node's agent or its
// claim may hold its GPUs for the rest of the handover. So a driver waits that long whenever it has
// caught up with the cluster.
bool Driver::is_past_handover(const std::vector<Event>& events, bool knows_all) {
  const auto brings_handovers = [](const Event& event) {
    const auto* node = std::get_if<event::NodeChanged>(&event);
    const auto* cluster_object = std::get_if<event::ObjectChanged>(&event);
    return (node != nullptr && node->node.holders) ||
           (cluster_object != nullptr &&
            std::holds_alternative<ResourceSlice>(cluster_object->object));
  };
  has_handovers_ = has_handovers_ || std::ranges::any_of(events, brings_handovers);
  if (!knows_all) {
    caught_up_at_.reset();
    return false;
  }
  if (!caught_up_at_) caught_up_at_ = api_->now();
  return !has_handovers_ || api_->now() >= *caught_up_at_ + ClusterView::kHandover;
}

bool Driver::schedule() {
  watches_.pump();
  // Deciding on half a list would hand out GPUs that pods further down it hold.
  const bool knows_all = is_current() && std::ranges::all_of(stores_, &ConfigMapStore::has_read);
  // After the pods of the first list, which it has counted already.
  for (ConfigMapStore& store : stores_) {
    if (auto read = knows_all ? store.take_loaded() : std::nullopt) {
      view_.add(std::move(*read));
    }
  }
  std::vector<Event> events = view_.take_events();
  if (options_.manages_tiers) tier_keeper_.limit_capacity(events);
  // While nothing is decided, as in an outage, the holds stay as they are.
  if (knows_all) holds_.set_unreadable(watches_.failing_paths());
  holds_.apply(events, view_);
  const bool may_decide =
      is_past_handover(events, knows_all) && leads() && binder_.unsent() < kMostUnsentBinds;

  const Millis now = api_->now();
  has_news_to_report_ |= !events.empty();
  for (const Action& action : step(now, std::move(events), may_decide ? kAttemptsPerStep : 0)) {
    has_news_to_report_ = true;
    std::visit(Overloaded{[this](const action::Bind& bind) { binder_.bind(bind, *fence_); },
                          [this](const action::Wait& wait) {
                            status_updater_.explain(wait.pod, wait.why,
                                                    engine_.find_waiting(wait.pod));
                          },
                          [this](const action::Deallocate& one) { binder_.deallocate(one); },
                          [this](const action::Evict& evict) { evictor_.evict(evict); },
                          [this](const action::Release& release) { evictor_.release(release); }},
               action);
  }
  if (journal_ && knows_all) journal_->note_caught_up();
  if (may_decide) report_if_due();
  const auto due = engine_.next_step_at();
  return may_decide && due && *due <= now;
}

void Driver::report_if_due() {
  has_news_to_report_ |= queue_statuses_.take_failure();
  // Time alone can make an expected start known.
  const bool is_stale = api_->now() >= next_report_ + (kBetweenStatuses * 10);
  if (api_->now() < next_report_ || queue_statuses_.is_busy() ||
      (!has_news_to_report_ && !is_stale)) {
    return;
  }
  if (journal_) journal_->write({.at = stepped_at_, .is_a_report = true});
  StatusReport report = engine_.report();
  std::int64_t places = 0;
  std::ranges::stable_sort(report.positions, {}, &QueuePosition::position);
  for (const QueuePosition& place : report.positions) {
    if (places < kMostPlacesPerReport && status_updater_.set_queue_position(place)) ++places;
  }
  has_news_to_report_ = places == kMostPlacesPerReport;
  const auto statuses = std::ranges::count_if(
      report.queues, [this](const QueueReport& queue) { return queue_statuses_.update(queue); });
  // A long line takes long to report on, too.
  next_report_ = api_->now() + kBetweenStatuses + (kPerReportedWrite * (places + statuses)) +
                 Millis(std::ssize(report.positions) / 10);
  queues_ = std::move(report.queues);
  node_problems_.update(report.node_problems);
}

void Driver::write() {
  binder_.pump();
  evictor_.pump();
  status_updater_.pump();
  queue_statuses_.pump();
  if (options_.enqueues_volcano_groups) volcano_groups_.pump();
  if (options_.manages_tiers && is_current() && watches_.is_current(kNodeUsagesPath)) {
    tier_keeper_.pump();
  }
  if (is_current()) share_keeper_.pump();
  for (ConfigMapStore& store : stores_) store.pump();
}

bool Driver::save_for_the_last_time() {
  for (ConfigMapStore& store : stores_) {
    if (!has_saved_last_) store.save();
    store.pump();
  }
  has_saved_last_ = true;
  return std::ranges::all_of(stores_, &ConfigMapStore::is_idle) && tier_keeper_.is_settled();
}

}  // namespace kerf
