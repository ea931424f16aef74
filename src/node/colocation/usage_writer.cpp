#include "node/colocation/usage_writer.h"

#include <algorithm>
#include <utility>

#include "base/backoff.h"
#include "base/json_output.h"
#include "k8s/objects/load_codec.h"

namespace kerf {

bool UsageWriter::has_changed_significantly(const NodeLoad& load, Load allocatable) const {
  const Load step = allocatable.percent(5, 5);
  const auto has_moved = [&](Statistic statistic) {
    const Load now = load.of(statistic);
    const Load then = written_->of(statistic);
    return now.exceeds(then + step) || then.exceeds(now + step);
  };
  const auto measured_gpu_pods = [](const NodeLoad& one) {
    return std::ranges::count_if(one.pods, [&one](const PodLoad& pod) {
      return pod.gpu && pod.gpu->observed >= one.window;
    });
  };
  // The scheduler may be about to evict a pod for its idleness.
  const auto has_woken = [&load](const PodLoad& before) {
    if (!before.gpu || before.gpu->idle < load.window) return false;
    const auto now = std::ranges::find(load.pods, before.uid, &PodLoad::uid);
    return now != load.pods.end() && (!now->gpu || now->gpu->idle < before.gpu->idle);
  };
  return load.reclaimed != written_->reclaimed || std::ranges::any_of(written_->pods, has_woken) ||
         has_moved(Statistic::kMean) || has_moved(Statistic::kP95) ||
         measured_gpu_pods(load) > measured_gpu_pods(*written_);
}

void UsageWriter::write_if_due(const NodeLoad& load, Load allocatable,
                               const std::string& node_uid) {
  const Millis passed = api_->now() - sent_at_;
  if (is_in_flight_ || (failures_ > 0 && passed < backoff_after(failures_))) return;
  const bool is_urgent = !written_ || load.to_evict != written_->to_evict;
  if (!is_urgent && load.measured_at - written_->measured_at < kHeartbeat && passed < kHeartbeat &&
      (passed < min_interval_ || !has_changed_significantly(load, allocatable))) {
    return;
  }
  const JsonValue owner = {
      {"apiVersion", "v1"}, {"kind", "Node"}, {"name", load.name}, {"uid", node_uid}};
  std::string body = to_json_text(
      {{"apiVersion", "kerf.dev/v1alpha1"},
       {"kind", "NodeUsage"},
       {"metadata", {{"name", load.name}, {"ownerReferences", JsonValue::array({owner})}}},
       {"status", JsonValue::parse(encode_node_usage(load))}});
  const std::string path(kNodeUsagesPath);
  is_in_flight_ = true;
  sent_at_ = api_->now();
  api_->send(exists_ ? merge_patch(path + '/' + url_escape(load.name), std::move(body))
                     : json_request("POST", path, std::move(body)),
             [this, load](const HttpResponse& response) {
               is_in_flight_ = false;
               written_ = response.ok() ? std::optional(load) : std::nullopt;
               const bool is_first_miss =
                   std::exchange(exists_, response.status != 404) && response.status == 404;
               if (is_first_miss) return;
               const bool ok =
                   problem_.check(check_response(response), "cannot write the NodeUsage");
               failures_ = ok ? 0 : failures_ + 1;
             });
}

}  // namespace kerf
