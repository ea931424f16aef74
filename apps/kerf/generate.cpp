#include <filesystem>
#include <map>

#include "base/file.h"
#include "base/text.h"
#include "kerf/commands.h"
#include "kerf/console.h"
#include "model/limits.h"
#include "sim/trace/generator.h"
#include "sim/trace/rack_generator.h"
#include "sim/trace/writers.h"

namespace kerf {
namespace {

Result<std::map<int, std::size_t>> parse_job_sizes(const std::string& text,
                                                   std::uint64_t gpus_per_rack) {
  constexpr std::uint64_t kMaxWeight = 1'000'000;
  std::map<int, std::size_t> weights;
  for (const std::string& item : split_list(text, ',')) {
    const std::vector<std::string> parts = split_list(item, ':');
    const std::uint64_t gpus = parts.size() == 2 ? parse_unsigned(parts[0]).value_or(0) : 0;
    const std::uint64_t weight = gpus > 0 ? parse_unsigned(parts[1]).value_or(0) : 0;
    if (weight == 0 || weight > kMaxWeight) {
      return bad_input("--job-sizes has {}, not GPUS:WEIGHT with a weight from 1 to {}.",
                       in_quotes(item), kMaxWeight);
    }
    if (gpus > gpus_per_rack) {
      return bad_input("--job-sizes has jobs of {} GPUs, but a rack has only {}.", gpus,
                       gpus_per_rack);
    }
    weights[static_cast<int>(gpus)] += weight;
  }
  if (weights.empty()) return bad_input("--job-sizes is empty.");
  return weights;
}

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
    flags.group("Rack");
    flags.number("--racks", 1, kMaxNodes, racks_.racks,
                 "Instead, write nodes.csv with this many racks, and jobs.csv with a trace of "
                 "training jobs for `kerf replay`. A job that spans nodes must stay in one rack.");
    flags.number("--nodes-per-rack", 1, 1000, racks_.nodes_per_rack, "The nodes of each rack.");
    flags.number("--gpus-per-node", 1, kMaxGpusPerNode, racks_.gpus_per_node,
                 "The GPUs of each node of a rack.");
    flags.number("--jobs", 1, kMaxPods, racks_.jobs, "The number of jobs in the trace.");
    flags.number("--load", 1, 1000, racks_.load_percent,
                 "The GPU time that the jobs ask for, as a percentage of what the racks have while "
                 "the jobs arrive.");
    flags.text("--job-sizes", "GPUS:WEIGHT,...", job_sizes_,
               "The sizes of the jobs, and their proportions.");
    flags.example("Write demo/nodes.csv and demo/pods.csv, for a cluster of 50 nodes.",
                  "kerf generate --nodes 50 --out demo");
    flags.example("Write manifests for a test cluster.",
                  "kerf generate --nodes 10 --pods 80 --format yaml --out manifests");
    flags.example("Write 20 racks of 72 GPUs, and more jobs than they can keep up with.",
                  "kerf generate --racks 20 --load 105 --out racks");
  }

  Result<> run() override {
    if (racks_.racks > 0) return write_racks();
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
  Result<> write_racks() {
    if (format_ != "csv" || pod_count_ > 0 || node_count_ != kDefaultGeneratedNodes) {
      return bad_input("--racks cannot be combined with --nodes, --pods or --format yaml.");
    }
    if (racks_.racks * racks_.nodes_per_rack > kMaxNodes) {
      return bad_input("the racks have more than the limit of {}.", count_of(kMaxNodes, "node"));
    }
    racks_.weights_by_gpus =
        KERF_TRY(parse_job_sizes(job_sizes_, racks_.nodes_per_rack * racks_.gpus_per_node));
    const std::string nodes_path = KERF_TRY(path_for("nodes"));
    const std::string jobs_path = KERF_TRY(path_for("jobs"));
    const std::vector<Node> nodes = generate_racks(racks_);
    std::vector<OutputFile> files;
    files.push_back({nodes_path, nodes_as_csv(nodes)});
    files.push_back({jobs_path, jobs_as_csv(generate_rack_jobs(racks_, seed_))});
    KERF_TRY(write_files(files));
    print_note(fmt::format("Wrote {} to {} and {} to {}", count_of(nodes.size(), "node"),
                           nodes_path, count_of(racks_.jobs, "job"), jobs_path));
    return {};
  }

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
  RackBenchmark racks_;
  std::string job_sizes_ = "1:30,2:12,4:18,8:12,16:10,32:9,48:3,64:6";
};

}  // namespace

std::unique_ptr<Command> make_generate_command() { return std::make_unique<Generate>(); }

}  // namespace kerf
