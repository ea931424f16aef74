#include "tools/explain/explain_workload.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"
#include "tools/explain/explain.h"

namespace kerf {
namespace {

// Whether `text` is this kind as kubectl would take it.
bool names_kind(std::string text, const std::string& kind) {
  static const std::map<std::string, std::string> short_names = {
      {"cj", "cronjob"},    {"deploy", "deployment"}, {"lws", "leaderworkerset"},
      {"rs", "replicaset"}, {"sts", "statefulset"},   {"sparkapp", "sparkapplication"},
      {"vcjob", "job"},     {"wf", "workflow"}};
  text = absl::AsciiStrToLower(text.substr(0, text.find('.')));
  if (const std::string* full = find_or_null(short_names, text)) text = *full;
  const std::string own = absl::AsciiStrToLower(kind);
  return text == own || text == own + 's';
}

struct RoleState {
  std::size_t running = 0;
  std::size_t waiting = 0;
  MilliGpu gpus;
  std::set<std::string> nodes;
};

void add_roles(DryRun& dry_run, const std::vector<PodId>& pods, CommandOutput& output) {
  constexpr std::size_t kMaxNodesNamed = 4;
  std::map<std::pair<std::string, std::string>, RoleState> roles;
  for (const PodId id : pods) {
    const SchedulingPolicy& scheduling = *dry_run.constraints_of(id).scheduling;
    RoleState& role = roles[{scheduling.gang, scheduling.role}];
    role.gpus += dry_run.gpu_amount_of(id);
    if (id.index() < dry_run.snapshot().running.size()) {
      ++role.running;
      role.nodes.insert(dry_run.snapshot().running[id.index()].node);
    } else {
      ++role.waiting;
    }
  }
  CommandOutput::Table& table = output.tables.emplace_front(CommandOutput::Table{
      "roles", "Its pods", {"gang", "role", "running", "waiting", "gpus", "nodes"}});
  for (const auto& [key, role] : roles) {
    table.rows.push_back({key.first, key.second, role.running, role.waiting, role.gpus,
                          role.nodes.size() > kMaxNodesNamed ? count_of(role.nodes.size(), "node")
                                                             : absl::StrJoin(role.nodes, " ")});
  }
}

}  // namespace

PodId most_telling_of(const DryRun& dry_run, const std::vector<PodId>& pods) {
  return *std::ranges::max_element(pods, {}, [&dry_run](PodId id) {
    const DryRun::PodStatus& status = dry_run.status_of(id);
    const bool is_at_fault = status.why && kind_of(status.why->reason) == ReasonKind::kHeld &&
                             status.why->reason != Reason::kGangIncomplete &&
                             status.why->reason != Reason::kGangTimedOut;
    return std::tuple(status.state == DryRun::State::kWaiting, is_at_fault,
                      id.index() >= dry_run.snapshot().running.size(), dry_run.gpu_amount_of(id));
  });
}

std::vector<PodId> find_workload_in(const Snapshot& snapshot, const std::string& name_space,
                                    const std::string& kind, const std::string& name) {
  std::vector<PodId> found;
  std::size_t id = 0;
  const auto consider = [&](const auto& pod) {
    const SchedulingPolicy& scheduling = *pod.constraints->scheduling;
    const auto is_it = [&](const auto& owner) {
      return owner.name == name && names_kind(kind, owner.kind);
    };
    if (pod.constraints->name_space == name_space &&
        (is_it(scheduling.workload) || is_it(scheduling.controller))) {
      found.emplace_back(id);
    }
    ++id;
  };
  std::ranges::for_each(snapshot.running, consider);
  std::ranges::for_each(snapshot.waiting, consider);
  return found;
}

CommandOutput explain_workload(DryRun& dry_run, const std::vector<PodId>& pods) {
  const PodId telling = most_telling_of(dry_run, pods);
  const PodConstraints& constraints = dry_run.constraints_of(telling);
  const SchedulingPolicy& scheduling = *constraints.scheduling;
  const ControllerRef owner =
      scheduling.workload.kind.empty()
          ? scheduling.controller
          : ControllerRef{scheduling.workload.kind, scheduling.workload.name};
  const std::string name = namespaced_name(constraints.name_space, owner.name);
  const auto running = static_cast<std::size_t>(std::ranges::count_if(
      pods, [&dry_run](PodId id) { return id.index() < dry_run.snapshot().running.size(); }));

  CommandOutput output = explain_pod(dry_run, telling);
  output.summary.insert(output.summary.begin(),
                        fmt::format("The {} {} has {} running and {} waiting.", owner.kind, name,
                                    count_of(running, "pod"), pods.size() - running));
  output.figures.insert(output.figures.end(), {{"workload", name},
                                               {"workload_kind", owner.kind},
                                               {"running_pods", running},
                                               {"waiting_pods", pods.size() - running}});
  add_roles(dry_run, pods, output);
  return output;
}

}  // namespace kerf
