#include <utility>

#include "base/containers.h"
#include "base/file.h"
#include "kerf/cluster_source.h"
#include "kerf/commands.h"
#include "kerf/console.h"
#include "tools/autoscale/node_shapes.h"
#include "tools/autoscale/provider_setup.h"
#include "tools/explain/node_groups_report.h"
#include "tools/snapshot/snapshot_files.h"

namespace kerf {
namespace {

class ShowNodeGroups final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("-f,--file", "FILE", file_,
               "Manifests of NodeGroups to take in place of the cluster's, and of any workloads to "
               "add. With --setup, no cluster is read.");
    std::vector<std::string> providers = provider_names();
    providers.insert(providers.begin(), setup_);
    flags.choice("--setup", providers, setup_,
                 "Print the tags, annotations or objects that each group needs with this provider "
                 "of Cluster Autoscaler, or with Karpenter.");
    source_.declare(flags, "The namespace of the workloads in --file that name none.");
    output_.declare(flags);
    flags.example("Show the shapes of node that Kerf knows, and what the waiting pods need.",
                  "kerf node-groups");
    flags.example("Print the tags that your groups need on AWS.",
                  "kerf node-groups -f examples/node-groups.yaml --setup aws");
  }

  Result<> run() override {
    const bool sets_up = setup_ != "none";
    Snapshot snapshot = sets_up && !file_.empty() ? Snapshot() : KERF_TRY(source_.snapshot());
    if (!file_.empty()) KERF_TRY(add_file_to(snapshot));
    if (!sets_up) return output_.print(describe_node_groups(std::move(snapshot)));
    const std::vector<NodeShape> shapes = learn_shapes(snapshot);
    if (shapes.empty()) {
      return bad_input("no shape of node is known. Give each NodeGroup a template.");
    }
    return write_to_stdout(setup_for(setup_, shapes));
  }

 private:
  Result<> add_file_to(Snapshot& snapshot) const {
    Warnings warnings;
    const Snapshot added =
        KERF_TRY(read_submission(file_, snapshot, source_.default_namespace(), warnings));
    print_warnings(warnings);
    const auto is_a_group = [](const ClusterObject& one) {
      return std::holds_alternative<NodeGroup>(one);
    };
    if (std::ranges::any_of(added.objects, is_a_group)) std::erase_if(snapshot.objects, is_a_group);
    append(snapshot.objects, added.objects);
    append(snapshot.waiting, added.waiting);
    return {};
  }

  std::string file_;
  std::string setup_ = "none";
  ClusterSource source_;
  OutputFlags output_;
};

}  // namespace

std::unique_ptr<Command> make_node_groups_command() { return std::make_unique<ShowNodeGroups>(); }

}  // namespace kerf
