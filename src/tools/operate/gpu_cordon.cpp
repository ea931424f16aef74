#include "tools/operate/gpu_cordon.h"

#include <algorithm>
#include <map>
#include <set>
#include <thread>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "base/containers.h"
#include "base/json_output.h"
#include "base/text.h"
#include "k8s/client/write_queue.h"
#include "k8s/fields/names.h"
#include "k8s/objects/claim_codec.h"
#include "k8s/objects/inventory_codec.h"
#include "k8s/objects/node_codec.h"
#include "k8s/objects/pod_codec.h"
#include "k8s/objects/slice_codec.h"

namespace kerf {
namespace {

std::string node_path(const std::string& name) { return "/api/v1/nodes/" + url_escape(name); }

Result<Node> decode_node_with_agent(const Json& object) {
  Node node = decode_live_node(object);
  if (const auto problem = object.take_problem()) {
    return failed("{}: {}", node.name, problem->message);
  }
  if (!object["metadata"]["annotations"][names::kInventoryAnnotation].exists()) {
    return bad_input("{} has no inventory. Only Kerf's agent can keep a pod off one GPU.",
                     node.name);
  }
  return node;
}

struct GpuHolder {
  PodObject pod;
  bool has_controller = false;
};

// Lists objects of DRA. A cluster that does not serve that API has none.
Result<std::vector<Json>> list_of_dra(ApiClient& api, const std::string& path,
                                      JsonDocument& document) {
  const Result<Json> list = read_object(api, path, document);
  if (!list && list.error().kind == Error::Kind::kBadInput) return std::vector<Json>();
  return KERF_TRY(list)["items"].items();
}

// The GPUs of a node that pods of these namespaces hold through ResourceClaims.
Result<GpuHolders> claimed_gpus(ApiClient& api, const std::string& node,
                                const std::set<std::string>& namespaces) {
  GpuHolders held;
  if (namespaces.empty()) return held;
  JsonDocument document;
  std::map<std::string, std::string> published;  // UUIDs by device_id().
  const std::string slices = fmt::format("/{}/resourceslices?fieldSelector={}", kDraApi,
                                         url_escape("spec.nodeName=" + node));
  const std::vector<Json> listed = KERF_TRY(list_of_dra(api, slices, document));
  for (const Json& object : listed) {
    const ResourceSlice slice = decode_resource_slice(object);
    for (const PublishedDevice& device : *slice.devices) {
      if (device.gpu) {
        published[device_id(slice.driver, slice.pool, device.name)] = device.gpu->uuid;
      }
    }
  }
  for (const std::string& name_space : namespaces) {
    const std::string path = path_in_namespace(name_space, "resourceclaims", "", kDraApi);
    const std::vector<Json> claims = KERF_TRY(list_of_dra(api, path, document));
    for (const Json& object : claims) {
      const ResourceClaim claim = decode_resource_claim(object);
      if (!claim.allocation) continue;
      for (const AllocatedDevice& one : (*claim.allocation)->devices) {
        const std::string* gpu =
            find_or_null(published, device_id(one.driver, one.pool, one.device));
        if (gpu == nullptr || one.admin) continue;
        for (const std::string& uid : claim.users) held[uid].emplace_back(parent_uuid(*gpu));
      }
    }
  }
  return held;
}

Result<std::vector<GpuHolder>> gpu_holders_on(ApiClient& api, const std::string& name,
                                              const std::vector<std::string>& uuids) {
  JsonDocument document;
  const Node node =
      KERF_TRY(read_object(api, node_path(name), document).and_then(decode_node_with_agent));
  const Json pods = KERF_TRY(read_object(
      api, "/api/v1/pods?fieldSelector=" + url_escape("spec.nodeName=" + name), document));
  std::set<std::string> with_claims;
  for (const Json& object : pods["items"].items()) {
    const PodObject pod = decode_pod(object);
    if (!pod.finished && !pod.pod.constraints->resource_claims.empty()) {
      with_claims.insert(pod.name_space());
    }
  }
  GpuHolders claimed = KERF_TRY(claimed_gpus(api, name, with_claims));
  std::vector<GpuHolder> holding;
  for (const Json& object : pods["items"].items()) {
    PodObject pod = decode_pod(object);
    std::vector<std::string> held = uuids_by_part(pod.gpu_containers, pod.grants);
    for (std::string& id : held) id.resize(parent_uuid(id).size());
    if (node.holders && node.holders->contains(pod.pod.constraints->uid)) {
      held = node.holders->at(pod.pod.constraints->uid);
    }
    append(held, claimed[pod.uid]);
    if (pod.finished || std::ranges::find_first_of(held, uuids) == held.end()) continue;
    const auto controls = [](const Json& owner) { return owner["controller"].boolean(); };
    holding.push_back(
        {std::move(pod),
         std::ranges::any_of(object["metadata"]["ownerReferences"].items(), controls)});
  }
  return holding;
}

}  // namespace

Result<std::string> evict_once(ApiClient& api, const PodObject& pod) {
  const HttpResponse response = api.call(eviction_request(pod.name_space(), pod.pod.name, pod.uid));
  if (response.ok() || response.status == 404) return "evicted " + pod.full_name();
  const std::string cause = fmt::format("{}: {}", pod.full_name(), describe_failure(response));
  if (is_final_refusal(response)) return failed("cannot evict {}", cause);
  return "waiting to evict " + cause;
}

Result<std::vector<std::string>> set_cordon(ApiClient& api, const std::string& node,
                                            const std::vector<std::string>& gpus, bool cordoned) {
  for (int tries = 1;; ++tries) {
    JsonDocument document;
    const Json object = KERF_TRY(read_object(api, node_path(node), document));
    const std::vector<Gpu> present = KERF_TRY(decode_node_with_agent(object)).gpus;
    const std::vector<std::string> before = decode_cordoned_gpus(object);
    std::set<std::string> after(before.begin(), before.end());
    std::vector<std::string> uuids;
    for (const std::string& wanted : gpus) {
      // A GPU that has been taken out of the node can still be taken off the list.
      bool found = !cordoned && after.erase(wanted) > 0;
      for (const Gpu& gpu : present) {
        if (!lists_gpu({wanted}, gpu.uuid, gpu.index)) continue;
        found = true;
        uuids.push_back(gpu.uuid);
        after.erase(std::to_string(gpu.index));
        if (cordoned) {
          after.insert(gpu.uuid);
        } else {
          after.erase(gpu.uuid);
        }
      }
      if (!found) {
        return bad_input("{} has no GPU with the index or UUID {}.", node, in_quotes(wanted));
      }
    }
    JsonValue annotation;  // Null removes the annotation.
    if (!after.empty()) annotation = absl::StrJoin(after, ",");
    const JsonValue patch = {{"metadata",
                              {{"resourceVersion", object["metadata"]["resourceVersion"].text()},
                               {"annotations", {{names::kCordonAnnotation, annotation}}}}}};
    const HttpResponse response = api.call(merge_patch(node_path(node), to_json_text(patch)));
    if (response.ok()) return uuids;
    if (response.status != 409 || tries == 10) {
      return failed("cannot change {}: {}", node, describe_failure(response));
    }
  }
}

Result<> drain_gpus(ApiClient& api, const std::string& node, const std::vector<std::string>& uuids,
                    const DrainOptions& options) {
  const Millis deadline = api.now() + options.timeout;
  std::set<std::string> reported;
  // A pod that was placed just before the cordon may still arrive, so one empty list is not enough.
  for (int empty_lists = 0;; std::this_thread::sleep_for(std::chrono::seconds(1))) {
    const std::vector<GpuHolder> holding = KERF_TRY(gpu_holders_on(api, node, uuids));
    if (holding.empty() && ++empty_lists == 2) return {};
    const auto bare = std::ranges::find(holding, false, &GpuHolder::has_controller);
    if (bare != holding.end() && !options.force) {
      return failed("no controller would create {} again. Give --force to evict it all the same.",
                    bare->pod.full_name());
    }
    if (!holding.empty() && api.now() > deadline) {
      return failed("{} is still there. The GPUs stay cordoned.", holding.front().pod.full_name());
    }
    for (const GpuHolder& holder : holding) {
      if (holder.pod.pod.constraints->terminating) continue;
      const std::string outcome = KERF_TRY(evict_once(api, holder.pod));
      if (reported.insert(outcome).second) options.on_progress(outcome);
    }
  }
}

}  // namespace kerf
