#include "scheduler/preemption/eviction_notices.h"

#include <algorithm>

#include "base/containers.h"

namespace kerf {

Millis EvictionNotices::notice_of(PodId id, Millis at_least) const {
  return std::max(at_least, std::min(deps_.cache->constraints_of(id)->scheduling->notice,
                                     deps_.options->max_notice));
}

Millis EvictionNotices::end_of_notice(PodId id, Millis length) const {
  const Millis* told = find_or_null(told_, id);
  return told != nullptr ? std::min(*told, *deps_.now + length) : *deps_.now + length;
}

void EvictionNotices::put(Notice notice) {
  const Key key{notice.eviction.pod, notice.eviction.cause};
  erase(key.first, key.second);
  if (notice.due) by_due_time_.emplace(*notice.due, key);
  if (is_a_preemption(key.second)) preemptions_.insert(key);
  changed_.insert(key.first);
  notices_.emplace(key, std::move(notice));
}

const EvictionNotices::Notice* EvictionNotices::find(PodId id, EvictionCause cause) const {
  return find_or_null(notices_, Key(id, cause));
}

void EvictionNotices::erase(PodId id, EvictionCause cause) {
  const auto old = notices_.extract({id, cause});
  if (old.empty()) return;
  if (old.mapped().due) by_due_time_.erase({*old.mapped().due, old.key()});
  preemptions_.erase(old.key());
  postponed_.erase(old.key());
  changed_.insert(id);
}

void EvictionNotices::erase_all(EvictionCause cause) {
  for (auto next = notices_.begin(); next != notices_.end();) {
    const Key key = next++->first;
    if (key.second == cause) erase(key.first, cause);
  }
}

std::vector<EvictionNotices::Notice> EvictionNotices::preemptions() const {
  std::vector<Notice> all;
  all.reserve(preemptions_.size());
  for (const Key& key : preemptions_) all.push_back(notices_.at(key));
  return all;
}

const EvictionNotices::Notice* EvictionNotices::preemption_of(PodId id) const {
  const auto first = preemptions_.lower_bound({id, EvictionCause()});
  return first != preemptions_.end() && first->first == id ? &notices_.at(*first) : nullptr;
}

const EvictionNotices::Notice* EvictionNotices::earliest_of(PodId id) const {
  const Notice* earliest = nullptr;
  for (auto one = notices_.lower_bound({id, EvictionCause()});
       one != notices_.end() && one->first.first == id; ++one) {
    if (earliest == nullptr || one->second.at < earliest->at) earliest = &one->second;
  }
  return earliest;
}

void EvictionNotices::note_bound(PodId id) {
  if (told_.contains(id) && !inherited_.contains(id)) return;
  if (const std::optional<Millis> at = deps_.cache->constraints_of(id)->scheduling->evict_at) {
    told_[id] = *at;
    inherited_.insert(id);
    changed_.insert(id);
  } else if (inherited_.erase(id) > 0) {
    told_.erase(id);
  }
}

void EvictionNotices::note_eviction_failed(PodId id) {
  if (told_.contains(id)) changed_.insert(id);
}

void EvictionNotices::forget(PodId id) {
  while (const Notice* notice = earliest_of(id)) erase(id, notice->eviction.cause);
  told_.erase(id);
  inherited_.erase(id);
  changed_.erase(id);
}

std::optional<EvictionNotices::Notice> EvictionNotices::take_due(Millis retry_after) {
  if (by_due_time_.empty() || by_due_time_.begin()->first > *deps_.now) return std::nullopt;
  const Key key = by_due_time_.extract(by_due_time_.begin()).value().second;
  Notice& notice = notices_.at(key);
  notice.due = *deps_.now + retry_after;
  by_due_time_.emplace(*notice.due, key);
  return notice;
}

std::optional<Millis> EvictionNotices::next_due() const {
  return by_due_time_.empty() ? std::nullopt : std::optional(by_due_time_.begin()->first);
}

void EvictionNotices::postpone(PodId id, EvictionCause cause) {
  const Key key{id, cause};
  if (const auto due = std::exchange(notices_.at(key).due, std::nullopt)) {
    by_due_time_.erase({*due, key});
  }
  postponed_.insert(key);
}

void EvictionNotices::resume_postponed(Millis at) {
  for (const Key& key : std::exchange(postponed_, {})) {
    notices_.at(key).due = at;
    by_due_time_.emplace(at, key);
  }
}

void EvictionNotices::announce() {
  for (const PodId id : std::exchange(changed_, {})) {
    const Notice* notice = earliest_of(id);
    if (notice != nullptr) {
      const auto [told, is_new] = told_.try_emplace(id, notice->at);
      const bool is_inherited = inherited_.erase(id) > 0;
      if (std::exchange(told->second, notice->at) != notice->at || is_new || is_inherited) {
        deps_.actions->emplace_back(action::Warn{notice->eviction, notice->at});
      }
    } else if (!deps_.cache->is_terminating(id) && told_.erase(id) > 0) {
      inherited_.erase(id);
      deps_.actions->emplace_back(action::Warn{{id}, std::nullopt});
    }
  }
}

}  // namespace kerf
