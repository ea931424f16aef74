#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "k8s/fields/timestamp.h"
#include "kerf/cluster_flags.h"
#include "kerf/commands.h"
#include "kerf/console.h"
#include "kerf/sharing_flags.h"
#include "tools/operate/gpu_cordon.h"
#include "tools/operate/node_drain.h"

namespace kerf {
namespace {

class Cordon final : public Command {
 public:
  explicit Cordon(CordonVerb verb) : verb_(verb) {}

  void declare(Flags& flags) override {
    flags.text("NODE", "", node_, "The name of the node.");
    flags.texts("GPU", "", gpus_,
                fmt::format("One or more of the node's GPUs, by index or UUID.{}",
                            verb_ == CordonVerb::kCordon ? "" : " By default, the whole node."));
    if (verb_ != CordonVerb::kCordon) {
      flags.text("-l,--selector", "LABELS", selector_,
                 "Act on all nodes with these labels, such as those of a rack, in place of NODE.");
    }
    if (verb_ == CordonVerb::kDrain) {
      flags.text("--at", "TIME", at_,
                 "When the maintenance of a whole node starts, such as 2027-01-05T08:00:00Z or "
                 "+2h. Jobs that will have ended by then still start there. By default, now.");
      flags.text("--for", "DURATION", length_,
                 "How long the maintenance lasts. By default, until `kerf uncordon`.");
      flags.toggle("--force", force_,
                   "Also evict pods that have no controller, which nothing will recreate.");
      flags.number("--timeout-seconds", 1, 1'000'000, timeout_seconds_,
                   "How long to wait for the pods to be evicted and to exit.");
    }
    cluster_.declare(flags);
    switch (verb_) {
      case CordonVerb::kCordon:
        flags.example("Keep new pods off GPU 3 of node-1.", "kerf cordon node-1 3");
        flags.example("Cordon two GPUs at once.", "kerf cordon node-1 0 1");
        break;
      case CordonVerb::kUncordon:
        flags.example("Let new pods use GPU 3 of node-1 again.", "kerf uncordon node-1 3");
        flags.example("End or cancel the maintenance of a whole node.", "kerf uncordon node-1");
        break;
      case CordonVerb::kDrain:
        flags.example("Empty GPU 3 of node-1.", "kerf drain node-1 3");
        flags.example("Evict pods without a controller too, and give up after a minute.",
                      "kerf drain node-1 0 1 --force --timeout-seconds 60");
        flags.example("Have a whole node empty for four hours from this time tomorrow.",
                      "kerf drain node-1 --at +24h --for 4h");
        break;
    }
  }

  Result<> run() override {
    if (gpus_.empty() && verb_ != CordonVerb::kCordon) return run_on_whole_nodes();
    if (gpus_.empty()) return bad_input("name a node, and then one or more of its GPUs.");
    if (!at_.empty() || !length_.empty() || !selector_.empty()) {
      return bad_input("--at, --for and --selector are for whole nodes. Name no GPU.");
    }
    ApiClient api(KERF_TRY(cluster_.access()));
    const bool cordons = verb_ != CordonVerb::kUncordon;
    const std::vector<std::string> uuids = KERF_TRY(set_cordon(api, node_, gpus_, cordons));
    const auto report = [&](std::string_view state) {
      std::string lines;
      for (const std::string& uuid : uuids) {
        lines += fmt::format("{} {} {}\n", node_, printable(uuid), state);
      }
      return write_to_stdout(lines);
    };
    KERF_TRY(report(cordons ? "cordoned" : "uncordoned"));
    if (verb_ != CordonVerb::kDrain) return {};
    KERF_TRY(drain_gpus(api, node_, uuids, options()));
    return report("drained");
  }

 private:
  DrainOptions options() const {
    return {force_, Millis(1000 * static_cast<std::int64_t>(timeout_seconds_)), print_note};
  }

  Result<> run_on_whole_nodes() const {
    if (node_.empty() == selector_.empty()) return bad_input("name a node, or give --selector.");
    MaintenanceWindow window =
        KERF_TRY(parse_window_flags(at_, length_, wall_now() - Millis(wall_now().count() % 1000)));
    ApiClient api(KERF_TRY(cluster_.access()));
    window.nodes = KERF_TRY(find_nodes(api, node_, selector_));
    std::string state = "uncordoned";
    if (verb_ == CordonVerb::kUncordon) {
      KERF_TRY(end_drain(api, window.nodes, options()));
    } else {
      print_note("created the window " + KERF_TRY(create_window(api, window, options())));
      const bool starts_now = window.start <= api.now();
      if (starts_now) {
        KERF_TRY(await_drain(api, window, options()));
      } else {
        print_note(
            "Until it starts, its nodes take only pods that declare a short enough run time.");
      }
      state = starts_now ? "drained" : "will be drained at " + format_timestamp(window.start);
      if (window.end) state += " until " + format_timestamp(*window.end);
    }
    std::string lines;
    for (const std::string& node : window.nodes) lines += fmt::format("{} {}\n", node, state);
    return write_to_stdout(lines);
  }

  CordonVerb verb_;
  std::string node_;
  std::vector<std::string> gpus_;
  std::string selector_;
  std::string at_;
  std::string length_;
  bool force_ = false;
  std::uint64_t timeout_seconds_ = 600;
  ClusterFlags cluster_;
};

}  // namespace

std::unique_ptr<Command> make_cordon_command(CordonVerb verb) {
  return std::make_unique<Cordon>(verb);
}

}  // namespace kerf
