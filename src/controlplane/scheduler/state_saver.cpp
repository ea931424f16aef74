#include "controlplane/scheduler/state_saver.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "k8s/objects/mix_codec.h"
#include "k8s/objects/queue_codec.h"
#include "tools/snapshot/formats.h"

namespace kerf {
namespace {

// The mix is saved often, so that `kerf what-if` soon knows what the leader knows.
constexpr Millis kBetweenSavesOfTheMix{10'000};

}  // namespace

void StateSaver::start(const ConfigMapLocation& location, const EngineOptions& settings) {
  add_recent_use(location);
  stores_.emplace_back(*api_, ConfigMapStore::Subject{
                                  .name_space = location.name_space,
                                  .name = location.prefix + "-settings",
                                  .key = "settings.json",
                                  .encode = [text = encode_settings(settings)] { return text; }});
  if (!settings.mix && !is_given_workload_mix(settings.policy)) add_workload_mix(location);
}

void StateSaver::add_recent_use(const ConfigMapLocation& location) {
  const auto decode = [](const std::string& text) -> Result<Event> {
    return event::UseRestored{KERF_TRY(decode_recent_use(text))};
  };
  const auto encode = [this]() -> std::optional<std::string> {
    if (engine_->object_store().all<Queue>().empty()) return std::nullopt;
    return encode_recent_use(engine_->recent_use());
  };
  stores_.emplace_back(*api_, ConfigMapStore::Subject{location.name_space, location.prefix + "-use",
                                                      "use.json", decode, encode});
}

void StateSaver::add_workload_mix(const ConfigMapLocation& location) {
  const auto decode = [](const std::string& text) -> Result<Event> {
    LearnedWorkload learned = KERF_TRY(decode_mix(text));
    log::info("restored a learned workload mix of {}", count_of(learned.mix.size(), "request"));
    return event::MixRestored{std::move(learned)};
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

bool StateSaver::has_read() const {
  return std::ranges::all_of(stores_, &ConfigMapStore::has_read);
}

void StateSaver::restore() {
  for (ConfigMapStore& store : stores_) {
    if (std::optional<Event> loaded = store.take_loaded()) view_->add(std::move(*loaded));
  }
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
