#include "scheduler/gang/gang_admission.h"

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <tuple>

#include <fmt/format.h>

#include "base/text.h"
#include "scheduler/ledger/placeholders.h"

namespace kerf {
namespace {

using Gang = Gangs::Gang;

// Enough that a successor finds the start open, even if some of its waiting pods were deleted.
constexpr std::size_t kFellowsNamed = 8;

std::optional<Refusal> own_refusal(const Books& books, const Pod& pod) {
  if (pod.hold) return Refusal::of(pod.hold->reason, pod.hold->message);
  const std::string& problem = books.quota.tree().membership_of(*pod.traits).problem;
  return problem.empty() ? std::nullopt : std::optional(Refusal::of(Reason::kNoQueue, problem));
}

Member member_of(const Books& books, Turn turn) {
  Member member{turn.id, turn.pod, books.quota.tree().membership_of(*turn.pod->traits).queue};
  for (const PodId id : books.reservations.open_to(*turn.pod)) {
    const auto node = books.ledger.find_node(books.residents.node_of(id));
    // A launcher must not use up the GPUs that were reserved for the workers.
    if (node && books.residents.request_of(id).gpu.is_none() == turn.pod->request.gpu.is_none()) {
      member.reservations.push_back({*node, id});
    }
  }
  return member;
}

class GangLineup {
 public:
  GangLineup(const Books& books, const Gang& gang, Lineup& lineup)
      : books_(&books), own_(&gang), group_(books.gangs.group_of(gang)), lineup_(&lineup) {}

  // For the pod that is in the lineup already.
  void go_alone() && {
    take_wishes();
    if (lineup_->job.first().pod->request.gpu.is_none()) lineup_->job.one_model = false;
  }

  void go_together() && {
    lineup_->is_a_gang = true;
    Job& job = lineup_->job;
    job.gang = own_->rules.group.empty() ? own_->name
                                         : fmt::format("{}", fmt::join(own_->rules.group, " + "));
    for (const Gang* gang : group_) add(*gang);
    for (const std::string& name : own_->rules.group) {
      if (own_->has_started || std::ranges::count(group_, name, &Gang::name) > 0) continue;
      stall(*own_,
            fmt::format("It starts with the gang {}, which has no pods or names another group.",
                        in_quotes(name)));
    }
    take_wishes();
    std::ranges::stable_sort(job.required, std::greater(), [](const Member& member) {
      const Request& request = member.pod->request;
      return std::tuple<MilliGpu, const Request&>(request.total_gpu(), request);
    });
  }

 private:
  void add(const Gang& gang) {
    std::vector<Turn> waiting;
    std::map<std::string, int> missing_roles = gang.rules.size_by_role;
    std::string held;
    for (const auto& [id, fellow] : gang.fellows) {
      if (fellow.is_placed()) --missing_roles[fellow.traits->tenancy->role];
      if (fellow.state != Gangs::State::kWaiting) continue;
      const Pod* pod = books_->line.find(id);
      own_refusal(*books_, *pod) ? void(held = pod->name) : waiting.push_back({id, pod});
    }
    lineup_->is_half_started |= gang.start.has_value();
    if (gang.problem.empty() && (gang.owed == 0 || (gang.has_started && waiting.empty()))) return;
    std::ranges::sort(waiting, InTurn());
    lineup_->pods.insert(lineup_->pods.end(), waiting.begin(), waiting.end());
    if (!gang.problem.empty()) return stall(gang, gang.problem);

    Job& job = lineup_->job;
    std::vector<Member> others;
    int missing = gang.owed;
    for (const Turn& turn : waiting) {
      Member member = member_of(*books_, turn);
      member.fills_a_role = missing_roles[turn.pod->traits->tenancy->role]-- > 0;
      missing -= member.fills_a_role ? 1 : 0;
      member.fills_a_role ? job.required.push_back(std::move(member))
                          : others.push_back(std::move(member));
    }
    for (Member& member : others) {
      missing-- > 0 ? job.required.push_back(std::move(member))
                    : job.spares.push_back(std::move(member));
    }
    const std::string but =
        held.empty() ? "" : fmt::format(" The pod {} is held.", in_quotes(held));
    if (missing > 0) {
      stall(gang, fmt::format("It needs {} to start together, and has fewer.{}",
                              count_of(static_cast<std::size_t>(gang.owed), "pod"), but));
    }
    for (const auto& [role, count] : missing_roles) {
      if (count > 0) stall(gang, fmt::format("It has too few pods of {}.{}", in_quotes(role), but));
    }
  }

  void stall(const Gang& gang, const std::string& cause) {
    if (lineup_->refusal) return;
    Refusal refusal =
        Refusal::of(Reason::kGangIncomplete,
                    fmt::format("The gang {} is not ready. {}", in_quotes(gang.name), cause));
    if (gang.rules.timeout && own_->waiting_since) {
      const Millis deadline = *own_->waiting_since + *gang.rules.timeout;
      if (books_->now < deadline) {
        lineup_->times_out_at = deadline;
      } else {
        refusal.reason = Reason::kGangTimedOut;
        refusal.words +=
            fmt::format(" Its timeout of {} s has passed.", gang.rules.timeout->count() / 1000);
      }
    }
    lineup_->refusal = std::move(refusal);
  }

  // Those of any gang hold for its whole group.
  void take_wishes() {
    Job& job = lineup_->job;
    for (const Gang* gang : group_) {
      const GangRules& rules = gang->rules;
      if (!rules.required_level.empty() && !job.required_level.empty() &&
          rules.required_level != job.required_level) {
        stall(*gang, "Another gang of its group requires another topology level.");
      }
      if (job.required_level.empty()) job.required_level = rules.required_level;
      if (job.preferred_level.empty()) job.preferred_level = rules.preferred_level;
      job.one_model |= rules.one_model;
    }
    if (job.is_free_to_spread()) return;
    for (const Gang* gang : group_) {
      for (const auto& [id, fellow] : gang->fellows) {
        const auto node = fellow.is_placed() ? books_->ledger.find_node(fellow.node) : std::nullopt;
        if (!node) continue;
        job.anchor = {*node, id};
        if (!books_->residents.request_of(id).gpu.is_none()) return;
      }
    }
  }

  const Books* books_;
  const Gang* own_;
  std::vector<const Gang*> group_;
  Lineup* lineup_;
};

}  // namespace

Lineup line_up(const Books& books, PodId id) {
  const Turn turn{id, books.line.find(id)};
  Lineup lineup;
  lineup.refusal = own_refusal(books, *turn.pod);
  const std::string& name = turn.pod->traits->tenancy->gang;
  const Gang* gang = lineup.refusal || name.empty() ? nullptr : books.gangs.find(name);
  if (gang != nullptr && (gang->owed > 0 || !gang->problem.empty())) {
    GangLineup(books, *gang, lineup).go_together();
    return lineup;
  }
  lineup.pods = {turn};
  lineup.job.required.push_back(member_of(books, turn));
  lineup.is_a_move = is_of_a_move(*turn.pod->traits) ||
                     std::ranges::any_of(lineup.job.first().reservations, [&books](Lodging one) {
                       return is_of_a_move(*books.residents.traits_of(one.pod));
                     });
  if (gang != nullptr) GangLineup(books, *gang, lineup).go_alone();
  return lineup;
}

std::vector<GangStart> marks_for(const Books& books, const Seats& seats) {
  const auto traits_of = [&seats](std::size_t seat) -> const Traits& {
    return *seats[seat % seats.size()].member->pod->traits;
  };
  std::map<std::string_view, int> sizes;
  for (std::size_t seat = 0; seat < seats.size(); ++seat) ++sizes[traits_of(seat).tenancy->gang];
  const std::string fresh_id = fmt::format("{}@{}", traits_of(0).uid, books.now.count());
  std::vector<GangStart> marks;
  for (std::size_t seat = 0; seat < seats.size(); ++seat) {
    const Gang& gang = *books.gangs.find(traits_of(seat).tenancy->gang);
    marks.push_back(gang.start ? GangStart{gang.start->id, gang.start->size}
                               : GangStart{fresh_id, sizes[gang.name]});
    for (std::size_t ahead = 1; ahead < std::min(seats.size(), kFellowsNamed + 1); ++ahead) {
      marks.back().next.push_back(traits_of(seat + ahead).uid);
    }
  }
  return marks;
}

}  // namespace kerf
