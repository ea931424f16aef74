#include "tools/explain/jobs.h"

#include <memory>
#include <optional>

#include <fmt/format.h>

#include "base/parallel.h"
#include "base/text.h"
#include "kerf/cluster_source.h"
#include "kerf/commands.h"

namespace kerf {
namespace {

class Jobs final : public Command {
 public:
  void declare(Flags& flags) override {
    source_.declare(
        flags, "List the workloads of this namespace. By default, that of the kubeconfig context.");
    flags.toggle("-A,--all-namespaces", lists_all_, "List the workloads of every namespace.");
    output_.declare(flags);
    flags.example("See when the jobs of your namespace are likely to start.", "kerf jobs");
    flags.example("List every workload of a saved snapshot, as JSON.",
                  "kerf jobs -A --snapshot cluster.json -o json");
  }

  Result<> run() override {
    const Snapshot snapshot = KERF_TRY(source_.snapshot());
    std::optional<DryRun> dry_run;
    std::optional<Forecasts> forecasts;
    parallel_for(2, 2, [&](std::size_t task) {
      if (task == 0) {
        forecasts.emplace(snapshot);
      } else {
        dry_run.emplace(snapshot).run_cycles();
      }
    });
    std::vector<WorkloadPods> workloads = workloads_in(*dry_run);
    const std::string& name_space = source_.default_namespace();
    const std::size_t elsewhere = std::erase_if(workloads, [&](const WorkloadPods& one) {
      return !lists_all_ && one.name_space != name_space;
    });
    CommandOutput output = jobs_of(*dry_run, *forecasts, workloads);
    if (workloads.empty() && elsewhere > 0) {
      output.summary.push_back(
          fmt::format("This is only the namespace {}. -A lists all.", in_quotes(name_space)));
    }
    return output_.print(output);
  }

 private:
  ClusterSource source_;
  OutputFlags output_;
  bool lists_all_ = false;
};

}  // namespace

std::unique_ptr<Command> make_jobs_command() { return std::make_unique<Jobs>(); }

}  // namespace kerf
