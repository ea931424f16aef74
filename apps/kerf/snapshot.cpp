#include <memory>
#include <string>

#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"
#include "kerf/cluster_source.h"
#include "kerf/commands.h"
#include "kerf/console.h"
#include "tools/snapshot/formats.h"

namespace kerf {
namespace {

class TakeSnapshot final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("FILE", "", path_, "The file to write, or - for standard output.");
    source_.declare(flags, "Ignored, because a snapshot always covers all namespaces.");
    flags.group("Output");
    flags.toggle(
        "--replace-names", replaces_names_,
        "Replace the names of nodes, pods, namespaces, queues and labels with pseudonyms.");
    flags.choice("-o,--output", {"json"}, output_, "The output format.");
    flags.example("Save the cluster, for the --snapshot flag of other commands.",
                  "kerf snapshot cluster.json");
    flags.example("Save it without real names, to attach to a bug report.",
                  "kerf snapshot anonymous.json --replace-names");
  }

  Result<> run() override {
    KERF_TRY(check_outputs({path_}, {source_.file()}));
    if (!source_.name_space().empty()) {
      print_warnings({"a snapshot is of all namespaces, since they share the nodes."});
    }
    const Snapshot snapshot = KERF_TRY(source_.snapshot());
    const OutputFile file{
        path_, encode_snapshot(snapshot, replaces_names_ ? Names::kReplaced : Names::kKept)};
    KERF_TRY(write_files({&file, 1}));
    print_note(fmt::format("Saved {} and {}.", count_of(snapshot.nodes.size(), "node"),
                           count_of(snapshot.running.size() + snapshot.waiting.size(), "pod")));
    return {};
  }

 private:
  std::string path_ = "-";
  ClusterSource source_;
  bool replaces_names_ = false;
  std::string output_ = "json";
};

}  // namespace

std::unique_ptr<Command> make_snapshot_command() { return std::make_unique<TakeSnapshot>(); }

}  // namespace kerf
