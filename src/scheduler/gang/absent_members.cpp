#include "scheduler/gang/absent_members.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string_view>

#include "base/containers.h"
#include "base/rounding.h"
#include "scheduler/topology/domain_search.h"

namespace kerf {
namespace {

using Gang = GangTracker::Gang;

// What the gang's pods lack of its minimum resources is divided among at most this many pods.
constexpr std::int64_t kMaxGuessedPods = 4096;

// Makes `pod` a member of the same gang as `like`. It gets no claims, since those do not exist yet.
Pod as_gang_member_like(Pod pod, const std::string& role, const Pod& like) {
  PodConstraints constraints = *pod.constraints;
  SchedulingPolicy scheduling = *like.constraints->scheduling;
  scheduling.role = role;
  scheduling.role_topology = constraints.scheduling->role_topology;
  constraints.scheduling = Shared(std::move(scheduling));
  constraints.name_space = like.constraints->name_space;
  constraints.uid.clear();
  constraints.terminating = false;
  constraints.volume_claims.clear();
  constraints.volume_choices.clear();
  constraints.resource_claims.clear();
  pod.constraints = Shared(std::move(constraints));
  pod.priority = like.priority;
  pod.created = like.created;
  pod.hold.reset();
  return pod;
}

// Webhooks add tolerations that a template does not show.
void add_tolerations_of(const Pod& like, Request& request) {
  std::vector<Toleration>& tolerations = request.tolerations;
  append(tolerations, like.request.tolerations);
  if (!request.gpu.is_none()) {
    tolerations.push_back(
        {std::string(whole_gpu_resource(request.pool.vendor())), std::nullopt, "NoSchedule"});
  }
  std::ranges::sort(tolerations);
  tolerations.erase(std::ranges::unique(tolerations).begin(), tolerations.end());
}

// Divides what the gang's pods lack of its minimum resources into pods of about their own size.
std::vector<StagedPods> guess_staged_pods(const Gang& gang, const Pod& like) {
  ResourceTotals missing = gang.rules.minimum_resources;
  ResourceTotals largest;
  for (const auto& [id, member] : gang.members) {
    if (member.state == GangTracker::State::kTerminating) continue;
    missing.add(member.totals, -1);
    largest = {std::max(largest.gpu, member.totals.gpu), std::max(largest.cpu, member.totals.cpu),
               std::max(largest.memory, member.totals.memory)};
  }
  if (ResourceTotals().covers(missing)) return {};
  const MilliGpu each = std::min(missing.gpu, largest.gpu > MilliGpu() ? largest.gpu : kWholeGpu);
  const auto pods_for = [](auto amount, auto size) {
    return size.count() > 0 ? divide_rounding_up(amount.count(), size.count()) : 1;
  };
  const std::int64_t count = std::clamp<std::int64_t>(
      each > MilliGpu()
          ? missing.gpu.count() / each.count()
          : std::max(pods_for(missing.cpu, largest.cpu), pods_for(missing.memory, largest.memory)),
      1, kMaxGuessedPods);
  Request request{.cpu = MilliCpu(std::max(missing.cpu, MilliCpu()).count() / count),
                  .memory = Bytes(std::max(missing.memory, Bytes()).count() / count)};
  if (each > MilliGpu()) {
    request.gpu = each < kWholeGpu
                      ? GpuDemand::share(each)
                      : GpuDemand::whole(static_cast<int>(each.count() / kWholeGpu.count()));
    request.models = like.request.models;
    request.pool = like.request.pool.of_any_model();
    if (like.request.is_isolated()) {
      request.extras = Shared(GpuExtras{.isolation = like.request.extras->isolation});
    }
  }
  return {{"", static_cast<int>(count), {.request = std::move(request)}}};
}

std::vector<StagedPods> missing_staged_pods(const Gang& gang) {
  std::map<std::string_view, int> present;
  for (const auto& [id, member] : gang.members) {
    if (member.state != GangTracker::State::kTerminating) {
      ++present[member.constraints->scheduling->role];
    }
  }
  std::vector<StagedPods> missing = gang.rules.staged;
  for (StagedPods& pods : missing) pods.count -= present[pods.role];
  std::erase_if(missing, [](const StagedPods& pods) { return pods.count <= 0; });
  return missing;
}

// Makes a pod for each of `all`, with the ranks from its own on that no member has.
void add_with_ranks(AbsentMembers all, const Gang& gang, std::deque<Pod>& storage,
                    std::vector<AbsentMembers>& absent) {
  std::set<std::optional<int>> taken;
  for (const auto& [id, member] : gang.members) {
    if (member.state != GangTracker::State::kTerminating &&
        member.constraints->scheduling->role == all.pod->constraints->scheduling->role) {
      taken.insert(member.constraints->rank);
    }
  }
  PodConstraints constraints = *all.pod->constraints;
  for (int left = all.count; left > 0; ++*constraints.rank) {
    if (taken.contains(constraints.rank)) continue;
    --left;
    Pod& pod = storage.emplace_back(*all.pod);
    pod.constraints = Shared(constraints);
    absent.push_back({&pod, 1, all.are_required, all.suit_some_node});
  }
}

}  // namespace

std::vector<AbsentMembers> absent_members_of(const PlacementContext& context, const Gang& gang,
                                             const Pod& like, std::deque<Pod>& storage) {
  std::vector<AbsentMembers> absent;
  if (gang.is_staging) {
    const bool is_guessed = gang.guesses_staged_pods();
    for (StagedPods& pods :
         is_guessed ? guess_staged_pods(gang, like) : missing_staged_pods(gang)) {
      Request& request = pods.pod.request;
      add_tolerations_of(like, request);
      if (request.has_share() && !request.is_isolated() &&
          context.quota->tree()[context.quota->queue_of(*like.constraints)].requires_mig) {
        edit_shared(request.extras, [](GpuExtras& all) { all.isolation = Isolation::kMigByQueue; });
      }
      const Pod& pod =
          storage.emplace_back(as_gang_member_like(std::move(pods.pod), pods.role, like));
      const AbsentMembers all{&pod, pods.count, true,
                              could_ever_fit(context, {.required = {{PodId(), &pod}}})};
      if (gang.has_member_groups && pod.constraints->rank) {
        add_with_ranks(all, gang, storage, absent);
      } else {
        absent.push_back(all);
      }
    }
    return absent;
  }
  if (!gang.recovery) return absent;
  for (const GangTracker::LostMember& lost : gang.recovery->lost) {
    if (lost.replacement || gang.members.contains(lost.id)) continue;
    const std::string& role = lost.pod.constraints->scheduling->role;
    absent.push_back({&storage.emplace_back(as_gang_member_like(lost.pod, role, like)), 1, false});
  }
  return absent;
}

}  // namespace kerf
