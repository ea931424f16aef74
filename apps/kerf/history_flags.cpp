#include "kerf/history_flags.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "base/containers.h"
#include "base/decimal.h"
#include "base/file.h"
#include "base/text.h"
#include "kerf/sharing_flags.h"
#include "model/limits.h"
#include "sim/run/claims.h"
#include "sim/run/job_splitting.h"
#include "sim/run/replay_summary.h"
#include "sim/trace/input_files.h"
#include "sim/trace/manifests.h"
#include "tools/autoscale/node_groups.h"

namespace kerf {
namespace {

Result<StockOut> parse_stock_out(const std::string& text) {
  const std::size_t equals = text.find('=');
  const std::size_t dots = text.find("..", equals);
  const std::size_t slash = std::min(text.find('/', dots), text.size());
  const auto most = slash < text.size() ? parse_unsigned(text.substr(slash + 1)) : 0;
  if (dots == std::string::npos || !most || *most > kMaxNodes) {
    return bad_input("--stock-out is {}, not such as a100=2h..6h or a100=2h..6h/3.",
                     in_quotes(text));
  }
  StockOut stock_out{
      text.substr(0, equals),
      KERF_TRY(parse_duration_flag("--stock-out", text.substr(equals + 1, dots - equals - 1))),
      KERF_TRY(parse_duration_flag("--stock-out", text.substr(dots + 2, slash - dots - 2))),
      static_cast<std::int64_t>(*most)};
  if (stock_out.until <= stock_out.from) {
    return bad_input("--stock-out {} does not end after it begins.", in_quotes(text));
  }
  return stock_out;
}

Result<> scale_arrival_rate(std::vector<TimedJob>& jobs, const std::string& text) {
  const auto number = Decimal::parse(text);
  const auto thousandths = number && !number->is_negative() ? number->scaled(3) : std::nullopt;
  if (!thousandths || thousandths->magnitude < 1 || thousandths->magnitude > 1'000'000'000) {
    return bad_input("--arrival-rate is {}, but it takes a number from 0.001 to 1000000.",
                     in_quotes(text));
  }
  for (TimedJob& job : jobs) {
    job.submitted = Millis(job.submitted.count() * 1000 / thousandths->magnitude);
    // The recorded waits are those of the real rate.
    if (thousandths->magnitude != 1000) job.recorded_wait.reset();
  }
  return {};
}

}  // namespace

void HistoryFlags::declare(Flags& flags) {
  flags.text("--nodes", "FILE", nodes_,
             "The cluster's nodes, as CSV in the format of the openb trace or as Node manifests "
             "in YAML or JSON.");
  flags.text("--jobs", "FILE", jobs_,
             "The jobs: the output of `sacct -P` or `kubectl get jobs -o json`, a CSV trace, or "
             "manifests. It needs --nodes or --node-groups.");
  flags.text("--columns", "NAME=HEADING,...", columns_,
             "Say which column of a CSV trace is the job, submit, duration, gpus, tenant and so "
             "on. By default, they are found by their usual headings.");
  flags.texts("--queues", "FILE", queues_,
              "Manifests of the Queues, ElasticQuotas, Namespaces, Reservations and "
              "MaintenanceWindows to replay the trace under.");
  flags.text("--arrival-rate", "X", rate_,
             "Submit the jobs X times as fast as the trace does. Their run times do not change.");
  flags.text("--node-groups", "FILE", node_groups_,
             "Manifests of the NodeGroups from which nodes are rented as jobs need them, beside "
             "any of --nodes. Each needs a template.");
  flags.texts("--stock-out", "GROUP=FROM..UNTIL[/NODES]", stock_outs_,
              "A time, counted from the first submission, in which a node group cannot grow, or "
              "not beyond that many nodes.");
  flags.text("--scale-down-after", "TIME", scale_down_after_,
             "How long a rented node is empty before it is given back.");
  flags.text("--defrag-every", "TIME", defrag_every_,
             "Move pods off the rented nodes that should drain, at this interval. By default, no "
             "pod is moved.");
}

std::vector<std::string> HistoryFlags::files() const {
  std::vector<std::string> all = queues_;
  all.insert(all.end(), {nodes_, jobs_, node_groups_});
  return all;
}

// Returns the groups' templates.
Result<std::vector<Node>> HistoryFlags::read_node_groups(InputExtras& extras) const {
  std::vector<Node> templates;
  if (!rents_nodes()) return templates;
  const std::string text = KERF_TRY(read_text_file(node_groups_));
  KERF_TRY(parse_other_manifests(node_groups_, text, extras));
  const NodeGroups groups = NodeGroups::among(extras.objects);
  for (const NodeGroup& group : groups.configured()) {
    if (!group.node_template) {
      return bad_input("{}: the NodeGroup {} has no template, so its nodes have no size.",
                       node_groups_, in_quotes(group.name));
    }
    if (groups.identify(*group.node_template)->group.name != group.name ||
        contains(templates, group.name, &Node::name)) {
      return bad_input(
          "{}: the nodes of the NodeGroup {} would belong to another. Give each group its own name "
          "and nodeLabels.",
          node_groups_, in_quotes(group.name));
    }
    templates.push_back(*group.node_template);
  }
  if (templates.empty()) {
    return bad_input("{}:1: the file has no NodeGroup of kerf.dev/v1alpha1.", node_groups_);
  }
  return templates;
}

Result<CloudOptions> HistoryFlags::cloud_options(const Replay& replay) const {
  CloudOptions options{KERF_TRY(parse_duration_flag("--scale-down-after", scale_down_after_))};
  if (!defrag_every_.empty()) {
    options.defrag_every =
        std::max(KERF_TRY(parse_duration_flag("--defrag-every", defrag_every_)), Millis(1000));
  }
  const NodeGroups groups = NodeGroups::among(replay.objects);
  for (const std::string& text : stock_outs_) {
    const StockOut& one = options.stock_outs.emplace_back(KERF_TRY(parse_stock_out(text)));
    if (!contains(groups.configured(), one.group, &NodeGroup::name)) {
      return bad_input("--stock-out names {}, but there is no such NodeGroup.",
                       in_quotes(one.group));
    }
  }
  return options;
}

Result<> HistoryFlags::read(Replay& replay, InputExtras& extras) const {
  if ((nodes_.empty() && !rents_nodes()) || jobs_.empty()) {
    return bad_input("give both --nodes and --jobs. --node-groups can take the place of --nodes.");
  }
  if (!rents_nodes() && (!stock_outs_.empty() || !defrag_every_.empty())) {
    return bad_input("--stock-out and --defrag-every need --node-groups.");
  }
  const HistoryColumns::Choices columns = KERF_TRY(HistoryColumns::parse_choices(columns_));
  if (!nodes_.empty()) replay.nodes = KERF_TRY(read_nodes(nodes_, extras));
  std::vector<Node> all_nodes = KERF_TRY(read_node_groups(extras));
  for (const std::string& path : queues_) KERF_TRY(read_queues(path, extras));
  replay.jobs = KERF_TRY(read_jobs(jobs_, extras, columns));
  std::vector<Pod*> pods;
  for (TimedJob& job : replay.jobs) {
    for (Pod& pod : job.pods) pods.push_back(&pod);
  }
  std::ranges::move(add_dra_gpus(replay.nodes, extras.objects, pods),
                    std::back_inserter(extras.warnings));
  KERF_TRY(scale_arrival_rate(replay.jobs, rate_));
  append(all_nodes, replay.nodes);
  KERF_TRY(split_large_jobs(replay.jobs, all_nodes));
  replay.objects = std::move(extras.objects);
  // A file that was given to several flags is read for each, which repeats its reservations.
  std::set<std::string> seen;
  for (Pod& reservation : extras.reservations) {
    if (seen.insert(reservation.constraints->uid).second) {
      replay.reservations.push_back(std::move(reservation));
    }
  }
  std::ranges::move(queue_warnings(replay), std::back_inserter(extras.warnings));
  return {};
}

}  // namespace kerf
