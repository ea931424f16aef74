#include "node/ledger/allocation_store.h"

#include <algorithm>

#include "base/file.h"
#include "base/json_output.h"
#include "k8s/fields/names.h"
#include "node/inventory/state_file.h"

namespace kerf {
namespace {

// Adds one pod's shares of the GPU `total.uuid`. Init containers run one at a time and before the
// others, so they count only if one needs more than the others together.
void add_usage(const AllocationStore::Entry& entry, GpuGrant& total) {
  GpuGrant together;
  GpuGrant alone;
  for (const auto& [container, shares] : entry.shares) {
    const auto share = std::ranges::find(shares, total.uuid, &GpuGrant::uuid);
    if (share == shares.end()) continue;
    if (entry.init_containers.contains(container)) {
      alone = {"", std::max(alone.milli, share->milli),
               std::max(alone.mebibytes, share->mebibytes)};
    } else {
      add_to(together, *share);
    }
  }
  total.milli += std::max(together.milli, alone.milli);
  total.mebibytes += std::max(together.mebibytes, alone.mebibytes);
}

void add_container(const GpuContainer& container, std::vector<GpuGrant> shares,
                   AllocationStore::Entry& entry) {
  entry.served.insert(container.name);
  if (container.role == ContainerRole::kInit) entry.init_containers.insert(container.name);
  if (!shares.empty()) entry.shares[container.name] = std::move(shares);
}

// The result has the fields of the annotation kerf.dev/gpus, so decode_gpu_grants() reads it. A
// PlacementId stays whole in `uuid`.
JsonValue encode_shares(const GpuGrants& shares) {
  JsonValue containers = JsonValue::object();
  for (const auto& [container, grants] : shares) {
    for (const auto& [uuid, milli, mebibytes] : grants) {
      containers[container].push_back(
          {{"memoryMiB", mebibytes}, {"milli", milli.count()}, {"uuid", uuid}});
    }
  }
  return {{"containers", std::move(containers)}, {"version", 1}};
}

}  // namespace

void AllocationStore::open(std::string path) {
  path_ = std::move(path);
  if (!read_state_file(path_, [this](const Json& root) { decode(root); })) entries_.clear();
}

void AllocationStore::decode(const Json& root) {
  for (const auto& [uid, pod] : root["pods"].fields()) {
    const std::vector<std::string> served = pod["served"].texts();
    const std::vector<std::string> inits = pod["initContainers"].texts();
    const std::vector<std::string> whole = pod["wholeGpus"].texts();
    entries_[std::string(uid)] = {pod["name"].text(),
                                  {served.begin(), served.end()},
                                  {inits.begin(), inits.end()},
                                  {whole.begin(), whole.end()},
                                  decode_gpu_grants(pod["shares"])};
  }
}

void AllocationStore::save() {
  JsonValue pods = JsonValue::object();
  for (const auto& [uid, entry] : entries_) {
    pods[uid] = {{"initContainers", entry.init_containers},
                 {"name", entry.pod},
                 {"served", entry.served},
                 {"shares", encode_shares(entry.shares)},
                 {"wholeGpus", entry.whole_gpus}};
  }
  const JsonValue root = {{"pods", std::move(pods)}, {"version", 1}};
  // The file is not flushed to disk, because a pod is waiting. After a power cut, the pods'
  // annotations supply the same information.
  save_problem_.check(write_state_file({path_, to_json_text(root)}),
                      "cannot record which GPUs are shared");
}

void AllocationStore::record(const LocalPod& pod, const GpuContainer& container,
                             std::vector<GpuGrant> shares,
                             const std::vector<std::string>& whole_gpus) {
  Entry& entry = entries_[pod.uid];
  entry.whole_gpus.insert(whole_gpus.begin(), whole_gpus.end());
  entry.pod = pod.name;
  add_container(container, std::move(shares), entry);
  save();
}

void AllocationStore::keep_only(const NodePods& node_pods) {
  const auto has_gone = [&node_pods](const auto& entry) {
    const auto pod = node_pods.pods.find(entry.second.pod);
    return pod == node_pods.pods.end() || pod->second->uid != entry.first || pod->second->finished;
  };
  if (std::erase_if(entries_, has_gone) > 0) save();
}

bool AllocationStore::has_served(const LocalPod& pod, const GpuContainer& container) const {
  const auto entry = entries_.find(pod.uid);
  return entry != entries_.end() && entry->second.served.contains(container.name);
}

bool AllocationStore::has_given(const LocalPod& pod, const std::string& whole_gpu) const {
  const auto entry = entries_.find(pod.uid);
  return entry != entries_.end() && entry->second.whole_gpus.contains(whole_gpu);
}

GpuGrant AllocationStore::usage_with(const LocalPod& pod, const GpuContainer& container,
                                     const GpuGrant& share) const {
  GpuGrant total{share.uuid};
  Entry own;
  for (const auto& [uid, entry] : entries_) {
    if (uid == pod.uid) {
      own = entry;
    } else {
      add_usage(entry, total);
    }
  }
  add_container(container, {share}, own);
  add_usage(own, total);
  return total;
}

GpuGrant AllocationStore::usage_with_promises(const std::string& uuid,
                                              const NodePods& node_pods) const {
  std::map<std::string, Entry> entries = entries_;
  for (const auto& [name, pod] : node_pods.pods) {
    for (const GpuContainer& container : pod->containers) {
      const auto chosen = pod->chosen.find(container.name);
      if (!pod->finished && chosen != pod->chosen.end() &&
          container.request.resource == names::kShareResource && !has_served(*pod, container)) {
        add_container(container, chosen->second, entries[pod->uid]);
      }
    }
  }
  GpuGrant total{uuid};
  for (const auto& [uid, entry] : entries) add_usage(entry, total);
  return total;
}

}  // namespace kerf
