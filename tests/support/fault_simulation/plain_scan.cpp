#include "support/fault_simulation/plain_scan.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

namespace kerf::test {
namespace {

using RuleKind = PodRule::Kind;

PodList Without(PodList pods, const std::function<bool(const StoredPod&)>& leaves) {
  std::erase_if(pods, [&leaves](const StoredPod* pod) { return leaves(*pod); });
  return pods;
}

// A node that has left the cluster is in no domain.
std::optional<std::string> DomainOf(const ClusterState& cluster, const PodRule& rule,
                                    const std::string& node) {
  const StoredNode& stored = cluster.nodes.at(node);
  if (!stored.is_there) return std::nullopt;
  return rule.by_zone ? stored.zone : node;
}

bool Owns(const PodSpec& pod, const PodSpec& reservation) {
  if (pod.is_reservation || !reservation.is_reservation) return false;
  if (!reservation.moving_from.empty()) return pod.controller == reservation.controller;
  return reservation.owner_app.empty() ? pod.guarded : pod.app == reservation.owner_app;
}

bool IsHealthy(const StoredNode& node, int gpu) {
  return node.gpus.at(static_cast<std::size_t>(gpu)) == GpuHealth::kHealthy;
}

// The pods of a GPU that has failed still count against the kubelet's lower allocatable.
bool KubeletHasCount(const StoredNode& node, const PodList& on_node, const PodSpec& pod) {
  const bool is_intact =
      std::ranges::count(node.gpus, GpuHealth::kHealthy) == std::ssize(node.gpus);
  if (is_intact || pod.by_claim || pod.is_reservation || pod.gpus == 0) return true;
  const auto listed = node.allocatable.find(pod.gpu_resource());
  std::int64_t left = listed != node.allocatable.end() ? listed->second : 0;
  for (const StoredPod* other : on_node) {
    const PodSpec& spec = other->spec;
    if (!spec.by_claim && !spec.is_reservation && spec.gpu_resource() == pod.gpu_resource()) {
      left -= spec.gpu_amount();
    }
  }
  return left >= pod.gpu_amount();
}

bool MigAllows(const StoredNode& node, const FreeRoom& free, int index, const PodSpec& pod) {
  const auto gpu = static_cast<std::size_t>(index);
  if (!pod.in_instance) return free.eighths[gpu] == 0;
  const auto is_free = [&](int start) {
    return (EighthsOf(pod.milli, start) & free.eighths[gpu]) == 0;
  };
  return node.has_mig && !free.has_other_pods[gpu] &&
         std::ranges::any_of(MigStarts().at(pod.milli), is_free);
}

// Returns the GPUs that have room for the pod, emptiest first.
std::vector<int> GpusWithRoom(const StoredNode& node, const PodList& on_node, const FreeRoom& free,
                              const PodSpec& pod) {
  const auto free_on = [&free](int gpu) { return free.milli.at(static_cast<std::size_t>(gpu)); };
  std::vector<int> gpus;
  for (int gpu = 0; gpu < std::ssize(node.gpus); ++gpu) {
    if (IsHealthy(node, gpu) && free_on(gpu) >= pod.milli && MigAllows(node, free, gpu, pod)) {
      gpus.push_back(gpu);
    }
  }
  std::ranges::stable_sort(gpus, std::greater(), free_on);
  // Kerf books a pod whose GPU has vanished on another GPU, which at worst is the emptiest.
  for (const StoredPod* other : on_node) {
    for (const int gpu : other->gpus) {
      if (node.gpus.at(static_cast<std::size_t>(gpu)) == GpuHealth::kVanished && !gpus.empty()) {
        gpus.erase(gpus.begin());
      }
    }
  }
  return gpus;
}

// A reservation counts as a pod to all but its owners, and rules must also hold without it.
bool RulesAllow(const ClusterState& cluster, const PodList& pods, const PodSpec& pod,
                const std::string& node) {
  const auto allow = [&](const PodList& present) {
    return AntiAffinityAllows(cluster, present, pod, node) &&
           AffinityAndSpreadAllow(cluster, present, pod, node);
  };
  return allow(Without(pods, [](const StoredPod& other) { return other.spec.is_reservation; })) &&
         allow(Without(pods, [&pod](const StoredPod& other) { return Owns(pod, other.spec); }));
}

// Returns the pod as it would be on the node beside `pods`, if it surely fits there.
std::optional<StoredPod> PlacedOn(const ClusterState& cluster, const PodList& pods,
                                  const PodSpec& pod, const std::string& name) {
  const StoredNode& node = cluster.nodes.at(name);
  if (!node.is_there || (!pod.only_node.empty() && pod.only_node != name)) return std::nullopt;
  if (node.window && node.window->second > cluster.now) return std::nullopt;
  if (const auto queue = cluster.queues.find(pod.queue);
      queue != cluster.queues.end() && !pod.is_reservation && queue->second.max_run_seconds > 0 &&
      pod.run_seconds > queue->second.max_run_seconds) {
    return std::nullopt;
  }
  if (!pod.queue.empty() &&
      (!cluster.queues.contains(pod.queue) || UseOfQueue(pods, pod.queue) + (pod.gpus * pod.milli) >
                                                  1000 * cluster.queues.at(pod.queue).limit)) {
    return std::nullopt;
  }
  const PodList on_node = Without(pods, [&](const StoredPod& other) { return other.node != name; });
  const FreeRoom free(cluster, on_node, name);
  std::vector<int> gpus = GpusWithRoom(node, on_node, free, pod);
  if (free.cores < pod.cores || (pod.host_port && free.ports < 1) || std::ssize(gpus) < pod.gpus ||
      (pod.batch_cpu > 0 && free.batch_cpu < pod.batch_cpu) ||
      !KubeletHasCount(node, on_node, pod) || !RulesAllow(cluster, pods, pod, name)) {
    return std::nullopt;
  }
  gpus.erase(gpus.begin(), gpus.end() - pod.gpus);
  // Which placement an instance gets is the scheduler's choice, so here it blocks them all.
  return StoredPod{
      .spec = pod, .node = name, .gpus = std::move(gpus), .eighths = pod.in_instance ? 0xFFU : 0};
}

// Whether `count` such pods fit one after another, whichever node each is given. An empty `zone`
// stands for all.
bool AlwaysFit(const ClusterState& cluster, PodList& pods, const PodSpec& pod, int count,
               const std::string& zone) {
  if (count == 0) return true;
  bool has_a_node = false;
  for (const auto& [name, node] : cluster.nodes) {
    if (!zone.empty() && node.zone != zone) continue;
    const std::optional<StoredPod> placed = PlacedOn(cluster, pods, pod, name);
    if (!placed) continue;
    has_a_node = true;
    pods.push_back(&*placed);
    const bool do_the_rest_fit = AlwaysFit(cluster, pods, pod, count - 1, zone);
    pods.pop_back();
    if (!do_the_rest_fit) return false;
  }
  return has_a_node;
}

bool GangFits(const ClusterState& cluster, PodList pods, const PodSpec& member) {
  int waiting = 0;
  int running = 0;
  std::set<std::string> zones;
  for (const auto& [name, pod] : cluster.pods) {
    if (pod.spec.gang != member.gang) continue;
    waiting += pod.waits() ? 1 : 0;
    running += pod.runs() ? 1 : 0;
    if (pod.runs() && cluster.nodes.at(pod.node).is_there) {
      zones.insert(cluster.nodes.at(pod.node).zone);
    }
  }
  const int needed = std::max(member.gang_size - running, 1);
  const auto fits_in = [&](const std::string& zone) {
    return waiting >= needed && AlwaysFit(cluster, pods, member, needed, zone);
  };
  if (!member.in_one_zone && !member.in_segments) return fits_in("");
  if (!zones.empty()) return std::ranges::all_of(zones, fits_in);
  return std::ranges::any_of(cluster.nodes,
                             [&](const auto& node) { return fits_in(node.second.zone); });
}

bool FitsOnItsReservation(const ClusterState& cluster, const PodList& pods, const PodSpec& pod) {
  return std::ranges::any_of(pods, [&](const StoredPod* reserved) {
    if (!Owns(pod, reserved->spec) || reserved->spec.gpus != pod.gpus ||
        IsTaken(cluster, *reserved) ||
        (reserved->spec.is_reusable && (reserved->spec.in_instance != pod.in_instance ||
                                        (pod.in_instance && pod.milli > reserved->spec.milli)))) {
      return false;
    }
    const std::string& node = reserved->node;
    const PodList others = Without(pods, [reserved](const auto& one) { return &one == reserved; });
    const PodList on_node = Without(others, [&node](const auto& one) { return one.node != node; });
    const std::vector<int> gpus =
        GpusWithRoom(cluster.nodes.at(node), on_node, FreeRoom(cluster, on_node, node), pod);
    const auto has_room = [&gpus](int gpu) { return std::ranges::count(gpus, gpu) > 0; };
    return std::ranges::all_of(reserved->gpus, has_room) && PlacedOn(cluster, others, pod, node);
  });
}

// It is false wherever the guarantees might be scaled down to the cluster's size.
bool IsWithinGuarantee(const ClusterState& cluster, const PodList& pods, const PodSpec& pod) {
  if (pod.gpus == 0 || !cluster.queues.contains(pod.queue) ||
      cluster.queues.at(pod.queue).budget_gpu_seconds > 0) {
    return false;
  }
  std::int64_t spare = 0;
  for (const auto& [name, node] : cluster.nodes) {
    if (node.is_there) spare += std::ranges::count(node.gpus, GpuHealth::kHealthy);
  }
  for (const auto& [name, queue] : cluster.queues) spare -= queue.guarantee;
  return spare >= 0 && UseOfQueue(pods, pod.queue) + (pod.gpus * pod.milli) <=
                           1000 * cluster.queues.at(pod.queue).guarantee;
}

// Whether the pod's queue may have reclaimed room that the pod must not borrow with.
bool MightUndoAReclaim(const ClusterState& cluster, const PodList& pods, const PodSpec& pod) {
  const auto has_a_budget = [](const auto& queue) { return queue.second.budget_gpu_seconds > 0; };
  const auto is_of_another_queue = [&pod](const auto& other) {
    return other.second.spec.queue != pod.queue;
  };
  if ((cluster.preempts_for_fair_share || std::ranges::any_of(cluster.queues, has_a_budget)) &&
      !IsWithinGuarantee(cluster, pods, pod)) {
    return std::ranges::any_of(cluster.pods, is_of_another_queue);
  }
  if (!cluster.queues.contains(pod.queue) || cluster.queues.at(pod.queue).guarantee == 0 ||
      IsWithinGuarantee(cluster, pods, pod)) {
    return false;
  }
  return std::ranges::any_of(std::views::values(cluster.pods), [&](const StoredPod& other) {
    const std::string& queue = other.spec.queue;
    if (queue == pod.queue || !cluster.queues.contains(queue)) return false;
    // A pod without GPUs also yields to a queue that has reclaimed already.
    return pod.gpus == 0 ||
           (other.waits() && UseOfQueue(pods, queue) < 1000 * cluster.queues.at(queue).guarantee);
  });
}

// The least that a queue's fair share can be, if it wants that much: its guarantee, and an equal
// part of the rest with everyone else who has pods. It is zero where recent use might lower that.
int LeastFairShare(const ClusterState& cluster, const std::string& queue) {
  int gpus = 0;
  for (const auto& [name, node] : cluster.nodes) {
    if (node.is_there) gpus += static_cast<int>(std::ranges::count(node.gpus, GpuHealth::kHealthy));
  }
  int spare = gpus;
  for (const auto& [name, other] : cluster.queues) spare -= other.guarantee;
  std::set<std::string> parties{queue};
  for (const auto& [name, pod] : cluster.pods) {
    parties.insert(cluster.queues.contains(pod.spec.queue) ? pod.spec.queue : "");
  }
  const int part = 1000 * spare / static_cast<int>(parties.size());
  return part * 6 >= 1000 * gpus && gpus > 0 ? (1000 * cluster.queues.at(queue).guarantee) + part
                                             : 0;
}

// Whether the pod is within its fair share, and fits in place of one pod of a queue that holds more
// than that share leaves to all others.
bool FitsByFairShare(const ClusterState& cluster, const PodList& pods, const PodSpec& pod) {
  const auto has_a_budget = [](const auto& queue) { return queue.second.budget_gpu_seconds > 0; };
  if (!cluster.preempts_for_fair_share || pod.gpus == 0 || !cluster.queues.contains(pod.queue) ||
      pod.rule.kind != RuleKind::kNone || !pod.moving_from.empty() ||
      std::ranges::any_of(cluster.queues, has_a_budget) ||
      std::ranges::any_of(cluster.nodes, [](const auto& node) {
        return !node.second.is_there || std::ranges::count(node.second.gpus, GpuHealth::kHealthy) <
                                            std::ssize(node.second.gpus);
      })) {
    return false;
  }
  const int wanted = UseOfQueue(pods, pod.queue) + (pod.gpus * pod.milli);
  if (wanted > LeastFairShare(cluster, pod.queue)) return false;
  int left_to_others = -wanted;
  for (const auto& [name, node] : cluster.nodes) {
    left_to_others += 1000 * static_cast<int>(node.gpus.size());
  }
  // A reservation counts only as far as no pod has taken it, so the pods alone are a lower bound.
  const PodList only_pods =
      Without(pods, [](const StoredPod& one) { return one.spec.is_reservation; });
  return std::ranges::any_of(pods, [&](const StoredPod* victim) {
    const PodSpec& spec = victim->spec;
    return spec.queue != pod.queue && cluster.queues.contains(spec.queue) && !spec.guarded &&
           spec.gang.empty() && !spec.is_reservation && !victim->has_a_reservation() &&
           UseOfQueue(only_pods, spec.queue) > left_to_others &&
           PlacedOn(cluster,
                    Without(pods, [victim](const StoredPod& one) { return &one == victim; }), pod,
                    victim->node);
  });
}

bool FitsByEvicting(const ClusterState& cluster, const PodList& pods, const PodSpec& pod) {
  // An eviction can break an affinity or a spread as well as mend it.
  if (pod.rule.is_required(RuleKind::kAffinity) || pod.rule.is_required(RuleKind::kSpread) ||
      !pod.moving_from.empty() || MightUndoAReclaim(cluster, pods, pod)) {
    return false;
  }
  const bool may_reclaim = IsWithinGuarantee(cluster, pods, pod);
  return std::ranges::any_of(std::views::keys(cluster.nodes), [&](const std::string& node) {
    const auto is_a_victim = [&](const StoredPod& other) {
      const PodSpec& spec = other.spec;
      const bool is_protected =
          spec.guarded || !spec.gang.empty() || spec.is_reservation || other.has_a_reservation();
      if (other.node != node || is_protected) return false;
      return spec.queue == pod.queue ? spec.priority < pod.priority
                                     : may_reclaim && spec.queue.empty() && !spec.is_foreign;
    };
    // Kerf evicts nobody for the sake of a kubelet's count.
    const PodList on_node =
        Without(pods, [&node](const StoredPod& other) { return other.node != node; });
    if (pod.milli < 1000 && !KubeletHasCount(cluster.nodes.at(node), on_node, pod)) return false;
    return PlacedOn(cluster, Without(pods, is_a_victim), pod, node).has_value();
  });
}

}  // namespace

PodList PodsHoldingRoom(const ClusterState& cluster,
                        const std::function<bool(const StoredPod&)>& counts) {
  PodList pods;
  for (const auto& [name, pod] : cluster.pods) {
    if (pod.holds_room() && (!counts || counts(pod))) pods.push_back(&pod);
  }
  return pods;
}

FreeRoom::FreeRoom(const ClusterState& cluster, const PodList& pods, const std::string& node) {
  const StoredNode& stored = cluster.nodes.at(node);
  cores = stored.cores;
  batch_cpu = std::min(stored.batch_cpu, stored.measured_batch_cpu);
  milli.assign(stored.gpus.size(), 1000);
  eighths.resize(milli.size());
  has_other_pods.resize(milli.size());
  for (const StoredPod* pod : pods) {
    if (pod->node != node) continue;
    cores -= pod->spec.cores;
    ports -= pod->spec.host_port ? 1 : 0;
    batch_cpu -= pod->spec.batch_cpu;
    for (const int index : pod->gpus) {
      const auto gpu = static_cast<std::size_t>(index);
      milli.at(gpu) -= pod->spec.milli;
      const bool overlaps = (eighths[gpu] & pod->eighths) != 0;
      eighths[gpu] |= pod->eighths;
      if (pod->eighths == 0) has_other_pods[gpu] = true;
      if (overlaps || (eighths[gpu] != 0 && has_other_pods[gpu])) milli[gpu] = -1;
    }
  }
}

int UseOfQueue(const PodList& pods, const std::string& queue) {
  int milli = 0;
  for (const StoredPod* pod : pods) {
    if (pod->spec.queue == queue) milli += pod->spec.gpus * pod->spec.milli;
  }
  return milli;
}

bool IsTaken(const ClusterState& cluster, const StoredPod& reservation) {
  return std::ranges::any_of(cluster.pods, [&](const auto& entry) {
    return entry.second.binding_record.find(R"("reservation":")" + reservation.uid + '"') !=
           std::string::npos;
  });
}

bool AntiAffinityAllows(const ClusterState& cluster, const PodList& pods, const PodSpec& pod,
                        const std::string& node) {
  return std::ranges::none_of(pods, [&](const StoredPod* other) {
    const auto repels = [&](const PodRule& rule, const PodSpec& repelled) {
      return rule.is_required(RuleKind::kAntiAffinity) && rule.app == repelled.app &&
             DomainOf(cluster, rule, node) == DomainOf(cluster, rule, other->node);
    };
    return repels(pod.rule, other->spec) || repels(other->spec.rule, pod);
  });
}

bool TopologyAllows(const ClusterState& cluster, const PodList& pods, const PodSpec& pod,
                    const std::string& node) {
  std::set<std::string> zones;
  for (const StoredPod* other : pods) {
    const StoredNode& its_node = cluster.nodes.at(other->node);
    if (pod.gang.empty() || other->spec.gang != pod.gang || !other->runs() || !its_node.is_there) {
      continue;
    }
    const bool is_of_its_segment =
        pod.in_segments && pod.rank && *pod.rank / 2 == *other->spec.rank / 2;
    if (pod.in_one_zone || is_of_its_segment) zones.insert(its_node.zone);
  }
  return zones.empty() || zones.contains(cluster.nodes.at(node).zone);
}

bool AffinityAndSpreadAllow(const ClusterState& cluster, const PodList& pods, const PodSpec& pod,
                            const std::string& node) {
  const PodRule& rule = pod.rule;
  const bool spreads = rule.is_required(RuleKind::kSpread);
  if (!spreads && !rule.is_required(RuleKind::kAffinity)) return true;
  std::map<std::string, int> counts;
  int total = 0;
  for (const auto& [name, stored] : cluster.nodes) {
    if (!stored.is_there || (spreads && !pod.only_node.empty() && pod.only_node != name)) continue;
    int& count = counts[rule.by_zone ? stored.zone : name];
    for (const StoredPod* other : pods) {
      if (other->node == name && other->spec.app == rule.app && !(spreads && other->terminating)) {
        ++count;
        ++total;
      }
    }
  }
  const int here = counts[DomainOf(cluster, rule, node).value_or("")];
  const bool selects_itself = pod.app == rule.app;
  if (!spreads) return here > 0 || (total == 0 && selects_itself);
  return here + (selects_itself ? 1 : 0) - std::ranges::min(std::views::values(counts)) <= 1;
}

bool MustStart(const ClusterState& cluster, const StoredPod& pod) {
  PodList pods = PodsHoldingRoom(cluster);
  if (!pod.spec.gang.empty()) return GangFits(cluster, pods, pod.spec);
  return AlwaysFit(cluster, pods, pod.spec, 1, "") ||
         FitsOnItsReservation(cluster, pods, pod.spec) || FitsByEvicting(cluster, pods, pod.spec) ||
         FitsByFairShare(cluster, pods, pod.spec);
}

bool MustBeEvicted(const ClusterState& cluster, const StoredPod& pod) {
  const StoredNode& node = cluster.nodes.at(pod.node);
  if (pod.spec.is_foreign) return false;
  if (node.is_there && node.window && node.window->first <= cluster.now &&
      cluster.now < node.window->second) {
    return true;
  }
  const auto queue = cluster.queues.find(pod.spec.queue);
  if (queue == cluster.queues.end()) return false;
  const bool is_measured = node.is_there && !pod.has_lost_a_gpu && pod.spec.gang.empty() &&
                           !pod.spec.in_instance &&
                           std::ranges::all_of(pod.gpus, std::bind_front(IsHealthy, node));
  // The limit need not have passed yet, since the cluster is not at rest while it is still to come.
  return queue->second.max_run_seconds > 0 || (queue->second.idle_action == "Evict" &&
                                               pod.idle_since && pod.spec.gpus > 0 && is_measured);
}

std::optional<std::string> PodThatMustStart(const ClusterState& cluster) {
  for (const auto& [name, pod] : cluster.pods) {
    if (pod.waits() && MustStart(cluster, pod)) return name;
  }
  return std::nullopt;
}

}  // namespace kerf::test
