#include "tools/operate/cluster_mirror.h"

#include <algorithm>
#include <cstddef>

#include "k8s/objects/mix_codec.h"
#include "k8s/objects/queue_codec.h"
#include "tools/snapshot/formats.h"
#include "tools/snapshot/snapshot_files.h"

namespace kerf {
namespace {

constexpr const char* kPriorityClassesPath = "/apis/scheduling.k8s.io/v1/priorityclasses";
constexpr Millis kSavedStateLifetime{10'000};

}  // namespace

ClusterMirror::ClusterMirror(ApiClient& api, const std::string& scheduler)
    : api_(&api),
      schedulers_(scheduler.empty() ? std::vector<std::string>{"kerf-system/kerf-scheduler",
                                                               "kube-system/kerf-scheduler"}
                                    : std::vector{scheduler}),
      view_(api, ClusterView::Scope::kEveryPod),
      informers_(
          api, {.on_forbidden = [this](const WatchedKind& kind) { warn_of_forbidden(kind.path); }}),
      priority_class_reflector_(api, priority_class_options()) {
  for (const WatchedKind& kind : watched_kinds()) informers_.feed(kind, view_);
  reflectors_ = informers_.reflectors();
  reflectors_.push_back(&priority_class_reflector_);
}

Reflector::Options ClusterMirror::priority_class_options() {
  const auto put = [this](const Json& object) {
    const PriorityClass one = decode_priority_class(object);
    if (!object.take_problem()) priority_classes_[one.name] = one;
  };
  return {.path = kPriorityClassesPath,
          .on_change = put,
          .on_remove = [this](const std::string& name) { priority_classes_.erase(name); },
          .on_forbidden = [this] { warn_of_forbidden(kPriorityClassesPath); }};
}

void ClusterMirror::warn_of_forbidden(const std::string& path) {
  if (warned_of_.insert(path).second) {
    warnings_.push_back("may not list " + path + ", so any there are left out.");
  }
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
  const auto object = document.parse(response.body);
  return response.ok() && object ? (*object)["data"][subject + ".json"].text() : "";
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
  for (const auto& [name, one] : priority_classes_) snapshot.priority_classes.push_back(one);
  observed_.copy_into(snapshot);
  return snapshot;
}

}  // namespace kerf
