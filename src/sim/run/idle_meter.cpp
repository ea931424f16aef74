#include "sim/run/idle_meter.h"

#include "base/containers.h"

namespace kerf {
namespace {

constexpr Millis kMinute{60'000};

}  // namespace

void IdleMeter::add(const std::string& node, const std::string& uid, Millis idle_from) {
  idle_from_[node][uid] = idle_from;
  due_.emplace(next_multiple(idle_from, kMinute), node);
}

void IdleMeter::remove(const std::string& node, const std::string& uid) {
  erase_from_group(idle_from_, node, uid);
}

std::optional<Millis> IdleMeter::next_time() const {
  return due_.empty() ? std::nullopt : std::optional(due_.begin()->first);
}

void IdleMeter::report(Millis now, std::vector<Event>& events) {
  while (!due_.empty() && due_.begin()->first <= now) {
    NodeLoad load{.name = due_.extract(due_.begin()).value().second, .measured_at = now};
    const auto* pods = find_or_null(idle_from_, load.name);
    if (pods == nullptr) continue;
    for (const auto& [uid, from] : *pods) {
      if (from < now) load.pods.push_back({.uid = uid, .gpu = GpuUse{.idle = now - from}});
    }
    if (load.pods.empty()) continue;
    due_.emplace(next_multiple(now, kMinute), load.name);
    events.emplace_back(event::ObjectChanged{std::move(load)});
  }
}

}  // namespace kerf
