#include "tools/explain/journal_replay.h"

#include <algorithm>
#include <cstddef>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include <absl/container/flat_hash_map.h>
#include <fmt/format.h>

#include "base/file.h"
#include "base/overloaded.h"
#include "base/text.h"
#include "scheduler/engine.h"
#include "scheduler/framework/deadline.h"
#include "tools/snapshot/formats.h"
#include "tools/snapshot/recorded_nodes.h"

namespace kerf {
namespace {

// How long an evicted pod takes to exit. This is Kubernetes' default.
constexpr Millis kGracePeriod{30'000};

void change_nodes(std::vector<Event>& events, Node (*change)(Node)) {
  for (Event& event : events) {
    if (auto* one = std::get_if<event::NodeChanged>(&event)) {
      one->node = change(std::move(one->node));
    }
  }
}

// Runs an engine, and keeps the figures by which two runs are compared.
class Playback {
 public:
  explicit Playback(EngineOptions settings)
      : policy_(settings.policy), engine_(std::move(settings)) {}

  Engine& engine() { return engine_; }
  // Has an entry for each pod that the engine bound. The time is absent until the pod is removed.
  const std::map<PodId, std::optional<Millis>>& run_times() const { return run_times_; }

  std::vector<RecordedAction> step(Millis now, std::vector<Event> events,
                                   std::size_t max_attempts) {
    if (now_) {
      gpu_millis_ +=
          static_cast<double>(allocated_.count()) * static_cast<double>((now - *now_).count());
    }
    if (!now_) began_ = now;
    now_ = now;
    for (const Event& event : events) track_event(event);
    std::vector<RecordedAction> actions =
        recorded_actions_of(engine_.step(now, std::move(events), max_attempts), engine_.ledger());
    for (const RecordedAction& action : actions) {
      evictions_ += action.kind == RecordedAction::Kind::kEvict ? 1 : 0;
      if (action.kind != RecordedAction::Kind::kBind) continue;
      Tracked& pod = pods_[action.pod];
      if (run_times_.emplace(action.pod, std::nullopt).second) waited_ += now - pod.since;
      pod.since = now;
      set_running(pod, true);
    }
    return actions;
  }

  // Returns this run's row of the table "runs".
  std::vector<Cell> figures() const {
    const auto mean = [](double sum, auto count) {
      return count > 0 ? sum / static_cast<double>(count) / 1000 : 0;
    };
    return {policy_,
            run_times_.size(),
            std::ranges::count(pods_, false, [](const auto& one) { return one.second.is_running; }),
            mean(static_cast<double>(waited_.count()), run_times_.size()),
            mean(gpu_millis_, (now_.value_or(began_) - began_).count()),
            allocated_,
            evictions_};
  }

 private:
  struct Tracked {
    MilliGpu gpus;
    Millis since;  // When it was submitted, or when it was bound if it runs.
    bool is_running = false;
  };

  void set_running(Tracked& pod, bool is_running) {
    if (std::exchange(pod.is_running, is_running) != is_running) {
      allocated_ += pod.gpus * (is_running ? 1 : -1);
    }
  }

  Tracked& track(PodId id, const Request& request) {
    return pods_.try_emplace(id, Tracked{request.total_gpu(), *now_}).first->second;
  }

  void track_event(const Event& event) {
    std::visit(Overloaded{[this](const event::PodPending& one) { track(one.id, one.pod.request); },
                          [this](const event::PodBound& one) {
                            set_running(track(one.id, one.bound_pod.request), true);
                          },
                          [this](const event::BindFailed& one) {
                            if (pods_.contains(one.id)) set_running(pods_[one.id], false);
                          },
                          [this](const event::PodRemoved& one) {
                            Tracked& pod = pods_[one.id];
                            if (pod.is_running && run_times_.contains(one.id)) {
                              run_times_[one.id] = *now_ - pod.since;
                            }
                            set_running(pod, false);
                            pods_.erase(one.id);
                          },
                          [](const auto& /*other*/) {}},
               event);
  }

  std::string policy_;
  Engine engine_;
  std::optional<Millis> now_;
  Millis began_;
  absl::flat_hash_map<PodId, Tracked> pods_;
  std::map<PodId, std::optional<Millis>> run_times_;
  MilliGpu allocated_;
  double gpu_millis_ = 0;  // The allocated milli-GPUs, summed over each millisecond.
  Millis waited_;
  std::size_t evictions_ = 0;
};

// Replays a journal under other settings. The same pods arrive, but those that the scheduler had
// bound are placed anew, and their ends are simulated.
class AlternativeRun {
 public:
  AlternativeRun(EngineOptions settings, const Playback& original)
      : playback_(std::move(settings)), run_times_(&original.run_times()) {}

  const Playback& playback() const { return playback_; }

  void play(JournalEntry entry) {
    if (entry.is_a_report) return;
    is_leader_ |= entry.max_attempts > 0;
    for (auto due = next_due(); due && *due < entry.at; due = next_due()) step(*due, {});
    std::erase_if(entry.events, [this](const Event& event) { return is_recorded_outcome(event); });
    change_nodes(entry.events, without_kubelet_lag);
    step(entry.at, std::move(entry.events));
  }

 private:
  // Whether the event tells what became of a pod that the original run bound. This run decides that
  // itself.
  bool is_recorded_outcome(const Event& event) const {
    const auto was_bound = [this](const auto& one) {
      if constexpr (requires { one.id; }) return run_times_->contains(one.id);
      return false;
    };
    return !std::holds_alternative<event::PodPending>(event) && std::visit(was_bound, event);
  }

  std::optional<Millis> next_due() {
    std::optional<Millis> due = is_leader_ ? playback_.engine().next_step_at() : std::nullopt;
    if (!ends_.empty()) set_if_earlier(due, ends_.begin()->first);
    return due;
  }

  void step(Millis now, std::vector<Event> events) {
    do {
      for (; !ends_.empty() && ends_.begin()->first <= now; ends_.erase(ends_.begin())) {
        events.emplace_back(event::PodRemoved{ends_.begin()->second});
      }
      for (const RecordedAction& action :
           playback_.step(now, std::exchange(events, {}), is_leader_ ? Engine::kAllAttempts : 0)) {
        if (action.kind != RecordedAction::Kind::kBind) {
          ends_.emplace(
              now + (action.kind == RecordedAction::Kind::kEvict ? kGracePeriod : Millis()),
              action.pod);
          continue;
        }
        events.emplace_back(event::BindSucceeded{action.pod});
        if (const auto known = run_times_->find(action.pod);
            known != run_times_->end() && known->second) {
          ends_.emplace(now + *known->second, action.pod);
        }
      }
    } while (!events.empty());
  }

  Playback playback_;
  const std::map<PodId, std::optional<Millis>>* run_times_;
  std::set<std::pair<Millis, PodId>> ends_;
  // False until the journal shows a scheduling attempt. A standby replica makes none.
  bool is_leader_ = false;
};

// The lines of a journal. A last line that a crash has cut off is left out.
class JournalFile {
 public:
  JournalFile(std::string path, std::string_view text) : path_(std::move(path)) {
    for (std::size_t start = 0; start <= text.size(); start += lines_.back().size() + 1) {
      lines_.push_back(text.substr(start, text.find('\n', start) - start));
    }
    is_cut_off_ = !lines_.back().empty() && !JsonDocument().parse(lines_.back());
    if (is_cut_off_ && lines_.size() > 1) lines_.pop_back();
  }

  bool is_cut_off() const { return is_cut_off_; }

  Result<EngineOptions> settings() const {
    auto settings = decode_settings(lines_.front());
    if (!settings) {
      return bad_input("{}:1: this is not the start of a journal: {}", path_,
                       settings.error().message);
    }
    return settings;
  }

  // Calls play(entry, line number) for each entry, and stops at the first invalid one.
  template <typename Play>
  Result<> for_each(Play play) const {
    JsonDocument scratch;
    Millis last;
    for (std::size_t i = 1; i < lines_.size(); ++i) {
      if (trimmed(lines_[i]).empty()) continue;
      Result<JournalEntry> entry = decode_journal_entry(lines_[i], scratch);
      if (!entry) return bad_input("{}:{}: {}", path_, i + 1, entry.error().message);
      if (entry->at < std::exchange(last, entry->at)) {
        return bad_input("{}:{}: the time in \"at\" is earlier than on the line above.", path_,
                         i + 1);
      }
      play(std::move(*entry), i + 1);
    }
    return {};
  }

 private:
  std::string path_;
  std::vector<std::string_view> lines_;
  bool is_cut_off_ = false;
};

}  // namespace

Result<JournalReplay> replay_journal(const std::string& path, const std::string& policy,
                                     Warnings& warnings) {
  const std::string text = KERF_TRY(read_text_file(path));
  const JournalFile file(path, text);
  EngineOptions settings = KERF_TRY(file.settings());
  if (file.is_cut_off()) warnings.push_back(path + ": the last line is cut off, and was left out.");
  Playback original(settings);
  std::size_t decisions = 0;
  std::optional<std::size_t> first_difference;
  KERF_TRY(file.for_each([&](JournalEntry entry, std::size_t line) {
    if (entry.is_a_report) {
      original.engine().report();
      return;
    }
    change_nodes(entry.events, upgraded_from_v1);
    const bool is_same =
        original.step(entry.at, std::move(entry.events), entry.max_attempts) == entry.actions;
    if (!is_same && !first_difference) first_difference = line;
    decisions += entry.actions.size();
  }));

  CommandOutput output{"journal"};
  output.figures = {{"decisions", decisions},
                    {"first_difference", first_difference ? Cell(*first_difference) : Cell()}};
  output.summary = {
      first_difference
          ? fmt::format("The replay's decisions differ from the recorded ones from line {} on. "
                        "Was the journal written by another release?",
                        *first_difference)
          : fmt::format("The replay makes the same {} as the scheduler did.",
                        count_of(decisions, "decision"))};
  CommandOutput::Table& runs =
      output.add_table("runs", "Runs",
                       {"policy", "bound", "still_waiting", "mean_wait_seconds", "mean_allocated",
                        "allocated_at_end", "evictions"});
  runs.rows.push_back(original.figures());
  if (!policy.empty()) {
    settings.policy = policy;
    settings.count_nodes = false;
    AlternativeRun other(settings, original);
    KERF_TRY(file.for_each(
        [&other](JournalEntry entry, std::size_t /*line*/) { other.play(std::move(entry)); }));
    runs.rows.push_back(other.playback().figures());
  }
  return JournalReplay{std::move(output), !first_difference};
}

}  // namespace kerf
