#include "tools/explain/explain.h"

#include <memory>
#include <string>

#include "kerf/cluster_source.h"
#include "kerf/commands.h"

namespace kerf {
namespace {

class Explain final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("POD", "", pod_, "The pod or Reservation to explain, as NAME or NAMESPACE/NAME.");
    source_.declare(flags, "The pod's namespace. By default, that of the kubeconfig context.");
    output_.declare(flags);
    flags.example("Find out why a pod waits, and what would let it run.",
                  "kerf explain -n research train-0");
    flags.example("Ask the same of a saved snapshot, and print JSON.",
                  "kerf explain research/train-0 --snapshot cluster.json -o json");
  }

  Result<> run() override {
    if (pod_.empty()) return bad_input("name a pod.");
    const Snapshot snapshot = KERF_TRY(source_.snapshot());
    const PodId id = KERF_TRY(source_.find_pod(snapshot, pod_));
    DryRun dry_run(snapshot);
    dry_run.catch_up();
    return output_.print(explain_pod(dry_run, id));
  }

 private:
  std::string pod_;
  ClusterSource source_;
  OutputFlags output_;
};

}  // namespace

std::unique_ptr<Command> make_explain_command() { return std::make_unique<Explain>(); }

}  // namespace kerf
