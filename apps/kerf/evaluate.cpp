#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>

#include "base/decimal.h"
#include "base/text.h"
#include "kerf/cluster_source.h"
#include "kerf/commands.h"
#include "kerf/console.h"
#include "kerf/history_flags.h"
#include "tools/evaluate/evaluate_cluster.h"
#include "tools/evaluate/evaluate_history.h"
#include "tools/evaluate/evaluate_rental.h"

namespace kerf {
namespace {

class Evaluate final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.group("Assumption");
    flags.text("--price", "AMOUNT", price_,
               "What one GPU costs for an hour, in any currency. Without it, no saving is given in "
               "money.");
    flags.number("--half-gpu-percent", 0, 100, half_gpu_percent_,
                 "The percentage of one-GPU jobs that would run as fast on half a GPU.");
    flags.group("Job history");
    history_.declare(flags);
    flags.toggle("--tell-durations", replay_.tells_durations,
                 "Assume that each job of the history declares its true run time.");
    source_.declare(flags, "Not supported, because the gain is that of the whole cluster.");
    output_.declare(flags);
    flags.example("See what Kerf would save on the current cluster. Nothing is changed.",
                  "kerf evaluate --price 2.50");
    flags.example("Evaluate a job history on the nodes that `kerf generate --out demo` wrote.",
                  "kerf evaluate --nodes demo/nodes.csv --jobs examples/teams.yaml");
  }

  Result<> run() override {
    const Assumptions assumptions = KERF_TRY(read_assumptions());
    if (!source_.name_space().empty()) {
      return bad_input("the gain is that of the whole cluster, so -n has no meaning.");
    }
    if (!history_.is_given()) {
      return output_.print(evaluate_cluster(KERF_TRY(source_.snapshot()), assumptions));
    }
    if (source_.is_a_file()) return bad_input("give either --snapshot, or --nodes and --jobs.");
    InputExtras extras;
    KERF_TRY(history_.read(replay_, extras));
    std::ranges::for_each(extras.notes, print_note);
    print_warnings(extras.warnings);
    if (!history_.rents_nodes()) {
      return output_.print(KERF_TRY(evaluate_history(replay_, assumptions)));
    }
    if (assumptions.price) {
      return bad_input("the NodeGroups have the prices, so --price has no meaning.");
    }
    const CloudOptions cloud = KERF_TRY(history_.cloud_options(replay_));
    return output_.print(KERF_TRY(evaluate_rental(replay_, cloud, assumptions)));
  }

 private:
  Result<Assumptions> read_assumptions() const {
    Assumptions assumptions{.half_gpu_percent = half_gpu_percent_};
    if (price_.empty()) return assumptions;
    const auto number = Decimal::parse(price_);
    const auto thousandths = number && !number->is_negative() ? number->scaled(3) : std::nullopt;
    if (!thousandths || thousandths->magnitude > 1'000'000'000) {
      return bad_input("--price is {}, but it takes a number up to 1000000, such as 2.50.",
                       in_quotes(price_));
    }
    assumptions.price = static_cast<double>(thousandths->magnitude) / 1000;
    return assumptions;
  }

  std::string price_;
  std::uint64_t half_gpu_percent_ = 0;
  HistoryFlags history_;
  Replay replay_{.grace = Millis(30'000)};
  ClusterSource source_;
  OutputFlags output_;
};

}  // namespace

std::unique_ptr<Command> make_evaluate_command() { return std::make_unique<Evaluate>(); }

}  // namespace kerf
