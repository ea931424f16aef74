#include "live/driver.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <fmt/format.h>

#include "base/log.h"
#include "base/text.h"
#include "codec/mix_codec.h"
#include "codec/names.h"
#include "codec/queue_codec.h"

namespace kerf {
namespace {

// Keeps a step short, so that the Lease is renewed in time however many pods wait.
constexpr std::size_t kTurnsPerStep = 64;
// Deciding far ahead of the API server would only make a pod of higher priority wait.
constexpr std::size_t kMostUnsentBinds = 128;

// Statuses and places in line are a courtesy, so they are written at a modest rate.
constexpr Millis kBetweenStatuses{1000};
constexpr Millis kPerReportedWrite{20};
constexpr std::int64_t kMostPlacesPerReport = 200;

template <typename... Visitors>
struct Overloaded : Visitors... {
  using Visitors::operator()...;
};
template <typename... Visitors>
Overloaded(Visitors...) -> Overloaded<Visitors...>;

}  // namespace

Driver::Driver(Api& api, DriverOptions options, EventRecorder& events, SchedulerMetrics& metrics)
    : api_(&api),
      options_(std::move(options)),
      engine_(options_.engine),
      view_(api),
      explainer_(api, view_, events),
      binder_(api, {&engine_, &view_, &explainer_, &events, &metrics}),
      evictor_(api, view_, events, metrics),
      queue_statuses_(api),
      volcano_groups_(api) {
  using Options = Reflector::Options;
  reflectors_.emplace_back(
      api, Options{.path = "/api/v1/pods",
                   .field_selector = "status.phase!=Succeeded,status.phase!=Failed",
                   .by_uid = true,
                   .on_change = std::bind_front(&ClusterView::pod_changed, &view_),
                   .on_remove = std::bind_front(&ClusterView::pod_removed, &view_)});
  reflectors_.emplace_back(
      api, Options{.path = fmt::format("/{}/reservations", names::kApi),
                   .by_uid = true,
                   .on_change = std::bind_front(&ClusterView::reservation_changed, &view_),
                   .on_remove = std::bind_front(&ClusterView::pod_removed, &view_),
                   .may_be_undefined = true});
  reflectors_.emplace_back(
      api, Options{.path = "/api/v1/nodes",
                   .on_change = std::bind_front(&ClusterView::node_changed, &view_),
                   .on_remove = std::bind_front(&ClusterView::node_removed, &view_)});
  for (const FactKind& kind : fact_kinds()) follow(kind);
}

void Driver::follow(const FactKind& kind) {
  const auto on_change = [this, &kind](const Json& object) {
    view_.fact_changed(kind, object);
    if (kind.path == kQueuesPath) queue_statuses_.object_changed(object);
    if (kind.path == kVolcanoGroupsPath) volcano_groups_.object_changed(object);
  };
  const auto on_remove = [this, &kind](const std::string& name) {
    view_.fact_removed(kind, name);
    if (kind.path == kQueuesPath) queue_statuses_.object_removed(name);
    if (kind.path == kVolcanoGroupsPath) volcano_groups_.object_removed(name);
  };
  reflectors_.emplace_back(*api_, Reflector::Options{.path = std::string(kind.path),
                                                     .on_change = on_change,
                                                     .on_remove = on_remove,
                                                     .may_be_undefined = kind.is_custom});
}

void Driver::lead(Fence fence) {
  if (options_.keeping_place) start_keeping(*options_.keeping_place);
  fence_ = std::move(fence);
  reflectors_.front().list_again();
  std::next(reflectors_.begin())->list_again();
  has_news_to_report_ = true;
}

void Driver::start_keeping(const KeepingPlace& place) {
  const auto read_use = [](const std::string& text) -> Result<Event> {
    return event::UseRestored{KERF_TRY(decode_recent_use(text))};
  };
  const auto write_use = [this]() -> std::optional<std::string> {
    if (engine_.catalog().all<Queue>().empty()) return std::nullopt;
    return encode_recent_use(engine_.recent_use());
  };
  keepers_.emplace_back(*api_, Keeper::Subject{place.name_space, place.prefix + "-use", "use.json",
                                               read_use, write_use});

  if (engine_.learnt_mix() == nullptr || is_told_the_workload(options_.engine.policy)) return;
  const auto read_mix = [](const std::string& text) -> Result<Event> {
    Mix mix = KERF_TRY(decode_mix(text));
    log::info("going on from a learnt mix of {}", count_of(mix.size(), "request"));
    return event::MixRestored{std::move(mix)};
  };
  const auto write_mix = [this]() -> std::optional<std::string> {
    if (engine_.learnt_mix()->empty()) return std::nullopt;
    return encode_mix(*engine_.learnt_mix());
  };
  keepers_.emplace_back(*api_, Keeper::Subject{place.name_space, place.prefix + "-mix", "mix.json",
                                               read_mix, write_mix});
}

bool Driver::is_current() const { return std::ranges::all_of(reflectors_, &Reflector::is_current); }

bool Driver::think() {
  for (Reflector& reflector : reflectors_) reflector.pump();
  // Deciding on half a list would hand out GPUs that pods further down it hold.
  const bool knows_all = is_current() && std::ranges::all_of(keepers_, &Keeper::has_read);
  // After the pods of the first list, which it has counted already.
  for (Keeper& keeper : keepers_) {
    if (auto read = knows_all ? keeper.take_what_was_read() : std::nullopt) {
      view_.add(std::move(*read));
    }
  }
  const bool may_decide = leads() && knows_all && binder_.unsent() < kMostUnsentBinds;

  const Millis now = api_->now();
  std::vector<Event> events = view_.take_events();
  has_news_to_report_ |= !events.empty();
  for (const Action& action :
       engine_.step(now, std::move(events), may_decide ? kTurnsPerStep : 0)) {
    has_news_to_report_ = true;
    std::visit(
        Overloaded{[this](const action::Bind& bind) { binder_.bind(bind, *fence_); },
                   [this](const action::Wait& wait) { explainer_.explain(wait.pod, wait.why); },
                   [this](const action::Evict& evict) { evictor_.evict(evict); },
                   [this](const action::Release& release) { evictor_.release(release); }},
        action);
  }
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
  SharingReport report = engine_.report();
  std::int64_t places = 0;
  std::ranges::stable_sort(report.places, {}, &PlaceInLine::position);
  for (const PlaceInLine& place : report.places) {
    if (places < kMostPlacesPerReport && explainer_.tell_place(place)) ++places;
  }
  has_news_to_report_ = places == kMostPlacesPerReport;
  const auto statuses = std::ranges::count_if(
      report.queues, [this](const QueueReport& queue) { return queue_statuses_.update(queue); });
  // A long line takes long to report on, too.
  next_report_ = api_->now() + kBetweenStatuses + (kPerReportedWrite * (places + statuses)) +
                 Millis(std::ssize(report.places) / 10);
  queues_ = std::move(report.queues);
}

void Driver::write() {
  binder_.pump();
  evictor_.pump();
  explainer_.pump();
  queue_statuses_.pump();
  if (options_.lets_in_volcano_groups) volcano_groups_.pump();
  for (Keeper& keeper : keepers_) keeper.pump();
}

bool Driver::save_for_the_last_time() {
  for (Keeper& keeper : keepers_) {
    if (!has_saved_last_) keeper.save();
    keeper.pump();
  }
  has_saved_last_ = true;
  return std::ranges::all_of(keepers_, &Keeper::is_idle);
}

}  // namespace kerf
