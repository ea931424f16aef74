#include <algorithm>
#include <set>

#include "base/parallel.h"
#include "base/text.h"
#include "kerf/commands.h"
#include "kerf/console.h"
#include "kerf/experiment_flags.h"
#include "scheduler/scoring/policies/registry.h"

namespace kerf {
namespace {

Result<std::vector<std::string>> parse_policies(const std::vector<std::string>& lists) {
  std::vector<std::string> policies;
  for (const std::string& list : lists) {
    for (std::string& name : split_list(list, ',')) {
      KERF_TRY(check_policy_name(name));
      if (std::ranges::count(policies, name) == 0) policies.push_back(std::move(name));
    }
  }
  return policies.empty() ? policy_names() : policies;
}

Result<std::vector<std::uint64_t>> parse_seeds(const std::vector<std::string>& lists) {
  std::set<std::uint64_t> seeds;
  for (const std::string& list : lists) {
    for (const std::string& range : split_list(list, ',')) {
      const std::size_t dash = range.find('-');
      const auto first = parse_unsigned(range.substr(0, dash));
      const auto last = dash == std::string::npos ? first : parse_unsigned(range.substr(dash + 1));
      if (!first || !last || *last < *first || *last - *first >= Experiment::kMaxRuns) {
        return bad_input("--seed is {}, not a number or a range such as 1-10, of up to {} seeds.",
                         in_quotes(range), with_commas(Experiment::kMaxRuns));
      }
      for (std::uint64_t i = 0; i <= *last - *first; ++i) seeds.insert(*first + i);
    }
  }
  if (seeds.empty()) return bad_input("--seed names no seed.");
  return std::vector(seeds.begin(), seeds.end());
}

Result<> parse_shard(const std::string& text, Experiment& experiment) {
  const std::size_t slash = text.find('/');
  const auto shard = parse_unsigned(text.substr(0, slash));
  const auto shards = parse_unsigned(text.substr(slash + 1));
  if (slash == std::string::npos || !shard || !shards || *shard >= *shards) {
    return bad_input("--shard is {}, but it takes I/N, with I from 0 to N-1.", in_quotes(text));
  }
  experiment.shard = *shard;
  experiment.shards = *shards;
  return {};
}

class Compare final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.texts("--policy,--policies", "NAME", policies_,
                "The scoring policies to compare. By default, all of them.");
    flags.texts(
        "--seed", "N|N-M", seeds_,
        "The random seeds, as numbers or ranges. By default, 1, or 1-5 for the generated cluster.");
    flags.number("--seeds", 1, Experiment::kMaxRuns, seed_count_,
                 "Use this many seeds, counting from 1, instead of --seed.");
    flags.text("--shard", "I/N", shard_,
               "Do only every N-th run, starting with run I, which counts from 0. This splits a "
               "comparison over N machines.");
    flags.number("-j,--jobs", 1, 1024, threads_,
                 "How many runs to do in parallel. By default, one for each core.");
    flags.toggle(
        "--ceilings", ceilings_,
        "Compute upper bounds on what any scheduler could allocate, by linear programming.");
    flags.group("Input");
    flags.texts(
        "--pods", "FILE", common_.pods,
        "The workloads, each as CSV in the format of the openb trace or as Pod manifests. Without "
        "--pods and --nodes, a generated cluster is filled to 130% load in shuffled order.");
    common_.declare(flags);
    flags.example("Compare two policies on a generated cluster.",
                  "kerf compare --policy kerf,best-fit --seeds 1");
    flags.example("Compare all policies on the files that `kerf generate --out demo` wrote.",
                  "kerf compare --nodes demo/nodes.csv --pods demo/pods.csv --shuffle --seeds 3 "
                  "--report report.html");
  }

  Result<> run() override {
    if (seed_count_ > 0 && !seeds_.empty()) return bad_input("give --seed or --seeds, not both.");
    if (seed_count_ == 0) seed_count_ = common_.pods.empty() ? 5 : 1;
    if (seeds_.empty()) seeds_ = {fmt::format("1-{}", seed_count_)};
    Experiment experiment;
    experiment.policies = KERF_TRY(parse_policies(policies_));
    experiment.seeds = KERF_TRY(parse_seeds(seeds_));
    KERF_TRY(parse_shard(shard_, experiment));
    KERF_TRY(common_.read_into(experiment));
    if (experiment.seeds.size() > 1 && !experiment.shuffle && !experiment.load_ppm) {
      print_warnings({"without --shuffle or --load, seeds matter only to the policy `random`."});
    }
    if (ceilings_ && experiment.check()) experiment.find_ceilings();
    if (threads_ == 0) threads_ = available_cores();
    return common_.run_and_write(experiment, static_cast<unsigned>(threads_));
  }

 private:
  ExperimentFlags common_;
  std::vector<std::string> policies_;
  std::vector<std::string> seeds_;
  std::uint64_t seed_count_ = 0;
  bool ceilings_ = true;
  std::string shard_ = "0/1";
  std::uint64_t threads_ = 0;
};

}  // namespace

std::unique_ptr<Command> make_compare_command() { return std::make_unique<Compare>(); }

}  // namespace kerf
