#include <limits>

#include "kerf/commands.h"
#include "kerf/experiment_flags.h"
#include "scheduler/scoring/policies/registry.h"

namespace kerf {
namespace {

class Simulate final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("--pods", "FILE", pods_,
               "The workload: openb CSV, or Pod manifests in YAML or JSON");
    flags.choice("--policy", policy_names(), policy_, "How to choose among the nodes that fit");
    flags.number("--seed", 0, std::numeric_limits<std::uint64_t>::max(), seed_,
                 "The seed of everything random");
    common_.declare(flags);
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
