#include "base/file.h"
#include "base/text.h"
#include "kerf/cluster_flags.h"
#include "kerf/commands.h"
#include "kerf/console.h"
#include "tools/operate/gpu_cordon.h"

namespace kerf {
namespace {

class Cordon final : public Command {
 public:
  explicit Cordon(CordonVerb verb) : verb_(verb) {}

  void declare(Flags& flags) override {
    flags.text("NODE", "", node_, "The name of the node.");
    flags.texts("GPU", "", gpus_, "One or more of the node's GPUs, by index or UUID.");
    if (verb_ == CordonVerb::kDrain) {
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
        flags.example("Uncordon two GPUs at once.", "kerf uncordon node-1 0 1");
        break;
      case CordonVerb::kDrain:
        flags.example("Empty GPU 3 of node-1.", "kerf drain node-1 3");
        flags.example("Evict pods without a controller too, and give up after a minute.",
                      "kerf drain node-1 0 1 --force --timeout-seconds 60");
        break;
    }
  }

  Result<> run() override {
    if (gpus_.empty()) return bad_input("name a node, and then one or more of its GPUs.");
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
    const Millis timeout(1000 * static_cast<std::int64_t>(timeout_seconds_));
    KERF_TRY(drain_gpus(api, node_, uuids, {force_, timeout, print_note}));
    return report("drained");
  }

 private:
  CordonVerb verb_;
  std::string node_;
  std::vector<std::string> gpus_;
  bool force_ = false;
  std::uint64_t timeout_seconds_ = 600;
  ClusterFlags cluster_;
};

}  // namespace

std::unique_ptr<Command> make_cordon_command(CordonVerb verb) {
  return std::make_unique<Cordon>(verb);
}

}  // namespace kerf
