#include "kerf/commands.h"
#include "kerf/experiment_flags.h"
#include "scheduler/scoring/policies/registry.h"

namespace kerf {
namespace {

class Simulate final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.choice("--policy", policy_names(), policy_,
                 "The scoring policy, which chooses among the nodes that a pod fits on.");
    flags.number("--seed", 0, Flags::kNoLimit, seed_,
                 "The random seed for --shuffle, --load and the policy `random`.");
    flags.group("Input");
    flags.text("--pods", "FILE", pods_,
               "The workload, as CSV in the format of the openb trace or as Pod manifests in YAML "
               "or JSON. Both --pods and --nodes are required.");
    common_.declare(flags);
    flags.example("Place the workload that `kerf generate --out demo` wrote.",
                  "kerf simulate --nodes demo/nodes.csv --pods demo/pods.csv");
    flags.example("Overload the cluster to 130% under best-fit, and write a report.",
                  "kerf simulate --nodes demo/nodes.csv --pods demo/pods.csv --policy best-fit "
                  "--load 1.3 --report report.html");
  }

  Result<> run() override {
    if (common_.nodes.empty() || pods_.empty()) {
      return bad_input("give both --nodes and --pods. `kerf generate` makes a pair to try.");
    }
    common_.pods = {pods_};
    Experiment experiment{.policies = {policy_}, .seeds = {seed_}};
    KERF_TRY(common_.read_into(experiment));
    return common_.run_and_write(experiment, 1);
  }

 private:
  ExperimentFlags common_;
  std::string pods_;
  std::string policy_{kDefaultPolicy};
  std::uint64_t seed_ = 1;
};

}  // namespace

std::unique_ptr<Command> make_simulate_command() { return std::make_unique<Simulate>(); }

}  // namespace kerf
