#include "controlplane/scheduler/watches.h"

#include <algorithm>

#include "base/log.h"
#include "k8s/fields/names.h"
#include "k8s/objects/object_kinds.h"

namespace kerf {
namespace {

constexpr std::string_view kWatchedPods = "/api/v1/pods";

bool is_of_reservations(std::string_view path) { return path.ends_with("/reservations"); }

bool concerns_every_pod(std::string_view path) {
  return path == kQueuesPath || path.ends_with("/elasticquotas") || path == "/api/v1/namespaces" ||
         is_of_reservations(path);
}

}  // namespace

void Watches::add(Reflector::Options collection) {
  // It is normal for another system's kind to be missing, but not for one of Kerf's own.
  if (collection.path.substr(1).starts_with(names::kApi)) {
    collection.on_served = [path = collection.path, was_served = true](bool is_served) mutable {
      if (!std::exchange(was_served, is_served) || is_served) return;
      log::warn(
          "the cluster lacks {}, so going on without. To add it: kerf crds | kubectl apply -f -",
          path);
    };
  }
  reflectors_.emplace_back(*api_, std::move(collection));
}

void Watches::pump() {
  for (Reflector& reflector : reflectors_) reflector.pump();
}

void Watches::list_what_leaders_write() {
  for (Reflector& reflector : reflectors_) {
    const std::string& path = reflector.path();
    if (path == kWatchedPods || is_of_reservations(path) || path == kResourceClaimsPath) {
      reflector.list_again();
    }
  }
}

void Watches::list_again(std::string_view path) {
  for (Reflector& reflector : reflectors_) {
    if (reflector.path() == path) reflector.list_again();
  }
}

bool Watches::allow_decisions() const {
  return std::ranges::all_of(reflectors_, [this](const Reflector& one) {
    if (one.is_current()) return true;
    if (one.path() == kWatchedPods || one.path() == "/api/v1/nodes") return false;
    if (one.has_listed() || !concerns_every_pod(one.path())) return one.is_settled();
    const std::optional<Millis> since = one.failing_since();
    return one.is_forbidden() || (since && api_->now() >= *since + kPatience);
  });
}

bool Watches::is_current(std::string_view path) const {
  return std::ranges::any_of(
      reflectors_, [path](const Reflector& one) { return one.path() == path && one.is_current(); });
}

std::vector<std::string> Watches::failing_paths() const {
  std::vector<std::string> paths;
  for (const Reflector& reflector : reflectors_) {
    if (reflector.failing_since()) paths.push_back(reflector.path());
  }
  return paths;
}

}  // namespace kerf
