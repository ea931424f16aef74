#include "tools/explain/explain.h"

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/parallel.h"
#include "base/text.h"
#include "kerf/cluster_source.h"
#include "kerf/commands.h"
#include "tools/explain/explain_workload.h"
#include "tools/explain/jobs.h"
#include "tools/explain/node_groups_report.h"

namespace kerf {
namespace {

class Explain final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("POD", "", pod_,
               "The pod or Reservation to explain, as NAME or NAMESPACE/NAME, or a workload, as "
               "KIND/NAME.");
    source_.declare(flags, "The pod's namespace. By default, that of the kubeconfig context.");
    output_.declare(flags);
    flags.example("Find out why a pod waits, and what would let it run.",
                  "kerf explain -n research train-0");
    flags.example("Ask about a whole workload.", "kerf explain -n research pytorchjob/train");
    flags.example("Ask the same of a saved snapshot, and print JSON.",
                  "kerf explain research/train-0 --snapshot cluster.json -o json");
  }

  Result<> run() override {
    if (pod_.empty()) return bad_input("name a pod.");
    const Snapshot snapshot = KERF_TRY(source_.snapshot());
    const Result<PodId> id = source_.find_pod(snapshot, pod_);
    const std::vector<std::string> parts = split_list(pod_, '/');
    const std::vector<PodId> workload =
        id || parts.size() != 2
            ? std::vector<PodId>()
            : find_workload_in(snapshot, source_.default_namespace(), parts[0], parts[1]);
    if (!id && parts.size() == 2 && workload.empty() && parts[0] != "pod") {
      return bad_input("{} No {} of that name has such a pod in the namespace {} either.",
                       id.error().message, in_quotes(parts[0]),
                       in_quotes(source_.default_namespace()));
    }
    if (workload.empty()) KERF_TRY(id);
    const std::vector<PodId> pods = id ? std::vector{*id} : workload;
    const bool waits = pods.back().index() >= snapshot.running.size();
    CommandOutput output;
    std::optional<Forecasts> forecasts;
    parallel_for(waits ? 2 : 1, 2, [&](std::size_t task) {
      if (task == 1) {
        forecasts.emplace(snapshot);
        return;
      }
      DryRun dry_run(snapshot);
      dry_run.run_cycles();
      output = id ? explain_pod(dry_run, *id) : explain_workload(dry_run, workload);
    });
    if (waits) add_scale_up_note(snapshot, pods, output);
    if (forecasts) add_forecast(*forecasts, pods, output);
    return output_.print(output);
  }

 private:
  std::string pod_;
  ClusterSource source_;
  OutputFlags output_;
};

}  // namespace

std::unique_ptr<Command> make_explain_command() { return std::make_unique<Explain>(); }

}  // namespace kerf
