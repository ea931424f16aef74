#include <filesystem>

#include "base/file.h"
#include "base/text.h"
#include "kerf/commands.h"
#include "kerf/console.h"
#include "model/limits.h"
#include "sim/trace/generator.h"
#include "sim/trace/writers.h"

namespace kerf {
namespace {

class Generate final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.number("--nodes", 1, kMaxNodes, node_count_, "The number of nodes.");
    flags.number("--pods", 1, kMaxPods, pod_count_,
                 "The number of pods. By default, enough to request every GPU.");
    flags.number("--seed", 0, Flags::kNoLimit, seed_,
                 "The random seed. The same seed gives the same files.");
    flags.choice("--format", {"csv", "yaml"}, format_,
                 "Write CSV in the format of the openb trace, or Kubernetes manifests.");
    flags.text("--out", "FOLDER", folder_,
               "The folder to write nodes.FORMAT and pods.FORMAT into.");
    flags.toggle("--force", force_, "Overwrite the files if they exist.");
    flags.example("Write demo/nodes.csv and demo/pods.csv, for a cluster of 50 nodes.",
                  "kerf generate --nodes 50 --out demo");
    flags.example("Write manifests for a test cluster.",
                  "kerf generate --nodes 10 --pods 80 --format yaml --out manifests");
  }

  Result<> run() override {
    const std::string nodes_path = KERF_TRY(path_for("nodes"));
    const std::string pods_path = KERF_TRY(path_for("pods"));
    const std::vector<Node> nodes = generate_nodes(node_count_, seed_);
    const std::vector<Pod> pods =
        generate_pods(nodes, pod_count_ > 0 ? std::optional(pod_count_) : std::nullopt, seed_);
    const bool csv = format_ == "csv";
    std::vector<OutputFile> files;
    files.push_back({nodes_path, csv ? nodes_as_csv(nodes) : nodes_as_yaml(nodes)});
    files.push_back({pods_path, csv ? pods_as_csv(pods) : pods_as_yaml(pods)});
    KERF_TRY(write_files(files));
    print_note(fmt::format("Wrote {} to {} and {} to {}", count_of(nodes.size(), "node"),
                           nodes_path, count_of(pods.size(), "pod"), pods_path));
    return {};
  }

 private:
  Result<std::string> path_for(const std::string& name) const {
    std::error_code error;
    std::filesystem::create_directories(folder_, error);
    if (error) return bad_input("{}: cannot make the folder: {}.", folder_, error.message());
    std::string path = std::filesystem::path(folder_) / (name + '.' + format_);
    if (!force_ && std::filesystem::exists(path, error)) {
      return bad_input("{}: the file exists. Choose another --out, or give --force.", path);
    }
    KERF_TRY(check_writable(path, {}));
    return path;
  }

  std::uint64_t node_count_ = kDefaultGeneratedNodes;
  std::uint64_t pod_count_ = 0;
  std::uint64_t seed_ = 1;
  std::string format_ = "csv";
  std::string folder_ = ".";
  bool force_ = false;
};

}  // namespace

std::unique_ptr<Command> make_generate_command() { return std::make_unique<Generate>(); }

}  // namespace kerf
