#include "live/volcano_groups.h"

#include <optional>
#include <utility>

#include <fmt/format.h>

#include "base/log.h"
#include "codec/json_text.h"
#include "codec/selector_codec.h"

namespace kerf {

void VolcanoGroups::object_changed(const Json& object) {
  const std::string name = namespace_of(object) + '/' + object["metadata"]["name"].text();
  const std::string phase = object["status"]["phase"].text();
  if (!phase.empty() && phase != "Pending") return object_removed(name);
  pending_[name].resource_version = object["metadata"]["resourceVersion"].text();
}

void VolcanoGroups::pump() {
  for (auto& [name, group] : pending_) {
    if (!std::exchange(group.is_being_written, true)) let_in(name);
  }
  queue_.pump();
}

void VolcanoGroups::let_in(const std::string& name) {
  const auto prepare = [this, name]() -> std::optional<HttpRequest> {
    const auto group = pending_.find(name);
    if (group == pending_.end()) return std::nullopt;
    const std::size_t slash = name.find('/');
    return merge_patch(
        path_in_namespace(name.substr(0, slash), "podgroups", name.substr(slash + 1),
                          "apis/scheduling.volcano.sh/v1beta1") +
            (group->second.has_subresource ? "/status" : ""),
        fmt::format(R"({{"metadata":{{"resourceVersion":{}}},"status":{{"phase":"Inqueue"}}}})",
                    json_string(group->second.resource_version)));
  };
  const auto judge = [this, name](const HttpResponse& response) {
    const auto group = pending_.find(name);
    if (response.ok() || group == pending_.end()) return WriteQueue::Verdict::kDone;
    if (response.status == 404) {
      group->second.has_subresource = !group->second.has_subresource;
    } else {
      log::warn("cannot let in the PodGroup {}: {}", name, describe_failure(response));
    }
    return WriteQueue::Verdict::kTryAgain;
  };
  queue_.push({prepare, judge});
}

}  // namespace kerf
