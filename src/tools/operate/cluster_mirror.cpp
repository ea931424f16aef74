#include "tools/operate/cluster_mirror.h"

#include <algorithm>
#include <cstddef>

#include "k8s/objects/mix_codec.h"
#include "k8s/objects/queue_codec.h"
#include "k8s/objects/recent_use_codec.h"
#include "tools/snapshot/formats.h"
#include "tools/snapshot/snapshot_files.h"

namespace kerf {
namespace {

constexpr Millis kSavedStateLifetime{10'000};

std::string warning_of_forbidden(const std::string& path) {
  return "may not list " + path + ", so any there are left out.";
}

}  // namespace

ClusterMirror::ClusterMirror(ApiClient& api, const std::string& scheduler)
    : api_(&api),
      schedulers_(scheduler.empty() ? std::vector<std::string>{"kerf-system/kerf-scheduler",
                                                               "kube-system/kerf-scheduler"}
                                    : std::vector{scheduler}),
      workload_kinds_(fetch_workload_kinds()),
      view_(api, ClusterView::Scope::kEveryPod, workload_kinds_),
      informers_(
          api,
          {.on_forbidden = [this](const WatchedKind& kind) { warn_of_forbidden(kind.path); },
           // The API server also answers "forbidden" for a kind that it does not have.
           .on_ignored =
               [this](const WatchedKind& kind) {
                 if (kind.id == KindId::kPriorityClasses || kind.path == "/apis/batch/v1/jobs") {
                   warn_of_forbidden(kind.path);
                 }
               }}) {
  for (const WatchedKind& kind : watched_kinds()) informers_.feed(kind, view_);
  informers_.feed_owners(view_);
  reflectors_ = informers_.reflectors();
}

WorkloadKinds ClusterMirror::fetch_workload_kinds() {
  for (const std::string& scheduler : schedulers_) {
    const std::string text = fetch_saved(scheduler, "kinds");
    if (text.empty()) continue;
    auto kinds = WorkloadKinds::parse(text, "the ConfigMap " + scheduler + "-kinds");
    if (kinds) return std::move(*kinds);
    warnings_.push_back(kinds.error().message);
  }
  return WorkloadKinds::built_in();
}

void ClusterMirror::warn_of_forbidden(const std::string& path) {
  forbidden_at_[path] = api_->now();
  if (warned_of_.insert(path).second) warnings_.push_back(warning_of_forbidden(path));
}

Warnings ClusterMirror::missing_kinds() const {
  // A kind that may not be listed is asked for again and again, more often than this.
  constexpr Millis kForgottenAfter{90'000};
  Warnings missing;
  for (const auto& [path, time] : forbidden_at_) {
    if (api_->now() < time + kForgottenAfter) missing.push_back(warning_of_forbidden(path));
  }
  return missing;
}

std::string ClusterMirror::problem() const {
  for (const Reflector* reflector : reflectors_) {
    if (reflector->is_current() || !reflector->failing_since()) continue;
    return fmt::format("Cannot follow {}: {}", reflector->path(), reflector->problem());
  }
  return "";
}

bool ClusterMirror::is_current() const {
  return std::ranges::all_of(reflectors_, &Reflector::is_current);
}

void ClusterMirror::poll(Millis timeout) {
  for (Reflector* reflector : reflectors_) reflector->pump();
  api_->poll(timeout);
  for (Event& event : view_.take_events()) {
    observed_.apply(std::move(event));
    ++version_;
  }
}

Result<> ClusterMirror::catch_up() {
  for (Reflector* reflector : reflectors_) reflector->set_quiet(true);
  while (!is_current()) {
    // Watching is not needed yet, and may not be allowed.
    for (Reflector* reflector : reflectors_) {
      if (reflector->failing_since() && !reflector->is_worth_waiting_for()) {
        return failed("cannot read the cluster: {}", reflector->problem());
      }
      if (!reflector->is_current()) reflector->pump();
    }
    api_->poll(Millis(100));
  }
  for (Reflector* reflector : reflectors_) reflector->set_quiet(false);
  for (Event& event : view_.take_events()) observed_.apply(std::move(event));
  return {};
}

std::string ClusterMirror::fetch_saved(const std::string& scheduler, const std::string& subject) {
  const std::size_t slash = scheduler.find('/');
  const HttpResponse response =
      api_->read({.path = path_in_namespace(scheduler.substr(0, slash), "configmaps",
                                            scheduler.substr(slash + 1) + '-' + subject),
                  .timeout = Millis(5000)});
  JsonDocument document;
  const Result<Json> object = parse_response(response, document);
  return object ? (*object)["data"][subject + ".json"].text() : "";
}

void ClusterMirror::read_saved_state() {
  saved_read_at_ = api_->now();
  const auto take = [this](const std::string& text, auto decode, auto& into) {
    if (text.empty()) return;
    auto value = decode(text);
    if (value) {
      into = std::move(*value);
    } else if (warned_of_.insert(value.error().message).second) {
      warnings_.push_back("cannot read a ConfigMap of the scheduler: " + value.error().message);
    }
  };
  saved_ = {.settings = {.node_order = NodeOrder::kByName}};
  for (const std::string& scheduler : schedulers_) {
    const std::string settings = fetch_saved(scheduler, "settings");
    if (settings.empty()) continue;
    take(settings, decode_settings, saved_.settings);
    take(fetch_saved(scheduler, "mix"), decode_mix, saved_.learned);
    take(fetch_saved(scheduler, "use"), decode_recent_use, saved_.recent_use);
    take(fetch_saved(scheduler, "budgets"), decode_budget_use, saved_.budget_use);
    take(fetch_saved(scheduler, "forecast"), decode_forecast_history, saved_.forecast_history);
    take(fetch_saved(scheduler, "autoscaler"), decode_autoscaler_state, saved_.autoscaler);
    // A scheduler with another policy leaves the mix of an earlier one in its ConfigMap.
    if (is_given_workload_mix(saved_.settings.policy)) saved_.learned.reset();
    return;
  }
  if (warned_of_.insert("settings").second) {
    warnings_.emplace_back("found no settings of a Kerf scheduler, so the defaults are assumed.");
  }
}

Snapshot ClusterMirror::snapshot() {
  if (!saved_read_at_ || api_->now() >= *saved_read_at_ + kSavedStateLifetime) read_saved_state();
  Snapshot snapshot = saved_;
  snapshot.taken_at = api_->now();
  for (const auto& [name, one] : view_.workloads().priority_classes()) {
    snapshot.priority_classes.push_back(one);
  }
  observed_.copy_into(snapshot);
  return snapshot;
}

}  // namespace kerf
