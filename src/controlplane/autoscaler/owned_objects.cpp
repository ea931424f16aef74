#include "controlplane/autoscaler/owned_objects.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "k8s/fields/names.h"
#include "k8s/fields/selector_codec.h"

namespace kerf {
namespace {

constexpr std::size_t kMaxWritesInFlight = 8;
constexpr Millis kAfterAFailure{2000};

}  // namespace

OwnedObjects::OwnedObjects(Api& api, std::string path, std::function<void(const Json&)> on_change)
    : api_(&api),
      reflector_(api, {.path = std::move(path),
                       .on_change =
                           [this, on_change = std::move(on_change)](const Json& object) {
                             if (!object["metadata"]["labels"][names::kStandInLabel].exists()) {
                               return;
                             }
                             existing_.insert(name_of(object));
                             if (on_change) on_change(object);
                           },
                       .on_remove =
                           [this](const std::string& key) {
                             existing_.erase(split_namespaced_name(key).second);
                           },
                       .may_be_undefined = true}),
      queue_(api, kMaxWritesInFlight) {}

bool OwnedObjects::has_all() const {
  return std::ranges::all_of(wanted_,
                             [this](const auto& one) { return existing_.contains(one.first); });
}

bool OwnedObjects::has_no_surplus() const {
  const auto is_wanted = [this](const std::string& name) { return wanted_.contains(name); };
  return std::ranges::all_of(existing_, is_wanted) && std::ranges::all_of(busy_, is_wanted);
}

void OwnedObjects::send(const std::string& name, HttpRequest request, bool creates) {
  if (busy_.size() >= kMaxWritesInFlight * 4 || !busy_.insert(name).second) return;
  queue_.push(std::move(request), [this, name, creates](const HttpResponse& response) {
    busy_.erase(name);
    const bool is_done = response.ok() || response.status == (creates ? 409 : 404);
    if (!problem_.check(is_done ? Result<>() : check_response(response),
                        "cannot ask for nodes through " + path())) {
      not_before_ = api_->now() + kAfterAFailure;
    } else if (creates) {
      existing_.insert(name);
    } else {
      existing_.erase(name);
    }
    return WriteQueue::Verdict::kDone;
  });
}

void OwnedObjects::pump() {
  reflector_.pump();
  if (reflector_.is_current() && api_->now() >= not_before_) {
    for (const std::string& name : existing_) {
      if (!wanted_.contains(name)) send(name, {"DELETE", path() + '/' + url_escape(name)}, false);
    }
    const bool may_create = has_no_surplus();
    for (const auto& [name, text] : wanted_) {
      if (may_create && !existing_.contains(name) && !busy_.contains(name)) {
        send(name, json_request("POST", path(), text), true);
      }
    }
  }
  queue_.pump();
}

}  // namespace kerf
