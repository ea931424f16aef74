#include "tools/explain/top.h"

#include <memory>

#include "kerf/cluster_source.h"
#include "kerf/commands.h"

namespace kerf {
namespace {

class Top final : public Command {
 public:
  void declare(Flags& flags) override {
    source_.declare(flags,
                    "Limit the tables of nodes, queues and namespaces to what this namespace uses. "
                    "By default, all are shown.");
    output_.declare(flags);
    flags.example("Show the GPUs by model, node, queue and namespace.", "kerf top");
    flags.example("Show one team's use, with every row.", "kerf top -n research --all");
    flags.example("Read a saved snapshot, and print JSON.",
                  "kerf top --snapshot cluster.json -o json");
  }

  Result<> run() override {
    const Snapshot snapshot = KERF_TRY(source_.snapshot());
    DryRun dry_run(snapshot);
    return output_.print(top_of(dry_run, ClusterUsage(dry_run), source_.name_space()));
  }

 private:
  ClusterSource source_;
  OutputFlags output_;
};

}  // namespace

std::unique_ptr<Command> make_top_command() { return std::make_unique<Top>(); }

}  // namespace kerf
