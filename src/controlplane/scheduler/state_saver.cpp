#include "controlplane/scheduler/state_saver.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "k8s/objects/mix_codec.h"
#include "k8s/objects/queue_codec.h"
#include "k8s/objects/recent_use_codec.h"
#include "tools/snapshot/formats.h"

namespace kerf {
namespace {

// The mix is saved often, so that `kerf what-if` soon knows what the leader knows.
constexpr Millis kBetweenSavesOfTheMix{10'000};
constexpr Millis kBetweenSavesOfBudgets{10'000};
constexpr Millis kBetweenSavesOfTheHistory{30'000};
constexpr Millis kBetweenSavesOfTheAsks{1000};

}  // namespace

void StateSaver::start(const ConfigMapLocation& location, const EngineOptions& settings,
                       ForecastReporter* forecasts, Autoscaler* autoscaler) {
  add_recent_use(location);
  add_budget_use(location);
  stores_.emplace_back(*api_, ConfigMapStore::Subject{
                                  .name_space = location.name_space,
                                  .name = location.prefix + "-settings",
                                  .key = "settings.json",
                                  .encode = [text = encode_settings(settings)] { return text; }});
  if (!settings.mix && !is_given_workload_mix(settings.policy)) add_workload_mix(location);
  if (forecasts != nullptr) add_forecast_history(location, *forecasts);
  if (autoscaler != nullptr) add_autoscaler_state(location, *autoscaler);
}

void StateSaver::add_recent_use(const ConfigMapLocation& location) {
  const auto decode = [this](const std::string& text) -> Result<ConfigMapStore::Restore> {
    const RecentUse use = KERF_TRY(decode_recent_use(text));
    return [this, use] { view_->add(event::UseRestored{use}); };
  };
  const auto encode = [this]() -> std::optional<std::string> {
    if (engine_->object_store().all<Queue>().empty()) return std::nullopt;
    return encode_recent_use(engine_->recent_use());
  };
  stores_.emplace_back(*api_, ConfigMapStore::Subject{location.name_space, location.prefix + "-use",
                                                      "use.json", decode, encode});
}

void StateSaver::add_budget_use(const ConfigMapLocation& location) {
  const auto decode = [this](const std::string& text) -> Result<ConfigMapStore::Restore> {
    const BudgetUse use = KERF_TRY(decode_budget_use(text));
    return [this, use] { view_->add(event::BudgetsRestored{use}); };
  };
  const auto encode = [this, has_had_any = false]() mutable -> std::optional<std::string> {
    const BudgetUse& use = engine_->budget_use();
    if (!std::exchange(has_had_any, !use.queues.empty()) && use.queues.empty()) return std::nullopt;
    return encode_budget_use(use);
  };
  stores_.emplace_back(
      *api_, ConfigMapStore::Subject{location.name_space, location.prefix + "-budgets",
                                     "budgets.json", decode, encode, kBetweenSavesOfBudgets});
}

void StateSaver::add_workload_mix(const ConfigMapLocation& location) {
  const auto decode = [this](const std::string& text) -> Result<ConfigMapStore::Restore> {
    const LearnedWorkload learned = KERF_TRY(decode_mix(text));
    log::info("restored a learned workload mix of {}", count_of(learned.mix.size(), "request"));
    return [this, learned] { view_->add(event::MixRestored{learned}); };
  };
  const auto encode = [this, last = std::string()]() mutable -> std::optional<std::string> {
    const LearnedWorkload learned = engine_->learned().value();
    if (learned.mix.empty()) return std::nullopt;
    std::string text = encode_mix(learned);
    // The engine continues from the mix as it is saved, so that a reader of the ConfigMap makes the
    // same decisions as the engine.
    if (auto saved = decode_mix(text); saved && std::exchange(last, text) != text) {
      view_->add(event::MixRestored{std::move(*saved)});
    }
    return text;
  };
  stores_.emplace_back(
      *api_, ConfigMapStore::Subject{location.name_space, location.prefix + "-mix", "mix.json",
                                     decode, encode, kBetweenSavesOfTheMix});
}

void StateSaver::add_forecast_history(const ConfigMapLocation& location,
                                      ForecastReporter& forecasts) {
  const auto decode = [&forecasts](const std::string& text) -> Result<ConfigMapStore::Restore> {
    const ForecastHistory history = KERF_TRY(decode_forecast_history(text));
    return [&forecasts, history] { forecasts.restore(history); };
  };
  stores_.emplace_back(
      *api_, ConfigMapStore::Subject{
                 location.name_space, location.prefix + "-forecast", "forecast.json", decode,
                 [&forecasts] { return forecasts.history(); }, kBetweenSavesOfTheHistory});
}

void StateSaver::add_autoscaler_state(const ConfigMapLocation& location, Autoscaler& autoscaler) {
  const auto decode = [&autoscaler](const std::string& text) -> Result<ConfigMapStore::Restore> {
    const AutoscalerState state = KERF_TRY(decode_autoscaler_state(text));
    return [&autoscaler, state] { autoscaler.restore(state); };
  };
  stores_.emplace_back(
      *api_, ConfigMapStore::Subject{
                 location.name_space, location.prefix + "-autoscaler", "autoscaler.json", decode,
                 [&autoscaler] { return encode_autoscaler_state(autoscaler.state()); },
                 kBetweenSavesOfTheAsks});
}

bool StateSaver::has_read() const {
  return std::ranges::all_of(stores_, &ConfigMapStore::has_read);
}

void StateSaver::restore() {
  for (ConfigMapStore& store : stores_) store.restore();
}

void StateSaver::pump() {
  for (ConfigMapStore& store : stores_) store.pump();
}

bool StateSaver::flush() {
  for (ConfigMapStore& store : stores_) {
    if (!is_flushing_) store.save();
    store.pump();
  }
  is_flushing_ = true;
  return std::ranges::all_of(stores_, &ConfigMapStore::is_idle);
}

}  // namespace kerf
