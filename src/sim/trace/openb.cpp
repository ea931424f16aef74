#include "sim/trace/openb.h"

#include <array>
#include <map>

#include <absl/container/flat_hash_map.h>
#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include "base/text.h"
#include "model/gpu_model.h"
#include "model/limits.h"
#include "sim/trace/csv_table.h"

namespace kerf {
namespace {

using Row = CsvTable::Row;

// The node list and the pod list have their columns in this order.
enum Column : std::uint8_t { kName, kCpu, kMemory, kGpuCount, kModels, kShare };

constexpr std::array kNodeColumns = {
    CsvColumn{.name = "sn", .other_name = "name"},
    CsvColumn{.name = "cpu_milli", .numeric = true},
    CsvColumn{.name = "memory_mib", .numeric = true},
    CsvColumn{.name = "gpu", .numeric = true},
    CsvColumn{.name = "model"},
    CsvColumn{.name = "node_labels", .required = false},
};
constexpr std::size_t kLabels = 5;

constexpr std::array kPodColumns = {
    CsvColumn{.name = "name"},
    CsvColumn{.name = "cpu_milli", .numeric = true},
    CsvColumn{.name = "memory_mib", .numeric = true},
    CsvColumn{.name = "num_gpu", .numeric = true},
    CsvColumn{.name = "gpu_spec", .required = false},
    CsvColumn{.name = "gpu_milli", .numeric = true},
};

class UniqueNames {
 public:
  Result<std::string> read(const Row& row) {
    const std::string_view name = row.text(kName);
    if (name.empty()) return row.reject(kName, "is empty.");
    if (name.size() > kMaxNameBytes) {
      return row.reject(kName, fmt::format("is over the limit of {} bytes.", kMaxNameBytes));
    }
    const auto [first, is_new] = lines_.try_emplace(name, row.line());
    if (is_new) return std::string(name);
    return row.reject(kName, fmt::format("{} is a duplicate: line {} has it too.", in_quotes(name),
                                         first->second));
  }

 private:
  absl::flat_hash_map<std::string_view, std::size_t> lines_;
};

Result<MilliCpu> read_cpu_cell(const Row& row) {
  return MilliCpu(KERF_TRY(row.count(kCpu, kMaxCpu.count())));
}

Result<Bytes> read_memory_cell(const Row& row) {
  return kMebibyte * KERF_TRY(row.count(kMemory, kMaxMemory.count() / kMebibyte.count()));
}

// Reads a node's GPUs. The row names one model for all of them, or one for each.
Result<std::vector<Gpu>> read_gpus(const Row& row) {
  const auto count = static_cast<int>(KERF_TRY(row.count(kGpuCount, kMaxGpusPerNode)));
  if (count == 0 || row.is_missing(kModels)) return identical_gpus(count, "");
  const std::vector<std::string> models = split_list(row.text(kModels), '|');
  if (models.size() == 1) return identical_gpus(count, models.front());
  std::vector<Gpu> gpus = identical_gpus(count, "");
  if (models.size() != gpus.size()) {
    return row.reject(kModels,
                      fmt::format("names {} for {}. Name one for all, or one for each.",
                                  count_of(models.size(), "model"), count_of(gpus.size(), "GPU")));
  }
  for (std::size_t i = 0; i < gpus.size(); ++i) gpus[i].product = models[i];
  return gpus;
}

Result<Labels> read_labels(const Row& row) {
  if (row.is_missing(kLabels)) return Labels();
  std::map<std::string, std::string> labels;
  for (const std::string& label : split_list(row.text(kLabels), '|')) {
    const std::size_t equals = label.find('=');
    if (equals == 0 || equals == std::string::npos) {
      return row.reject(kLabels, fmt::format("has {}, not KEY=VALUE.", in_quotes(label)));
    }
    const std::string_view key = trimmed(std::string_view(label).substr(0, equals));
    if (!labels.emplace(key, trimmed(std::string_view(label).substr(equals + 1))).second) {
      return row.reject(kLabels, fmt::format("has the key {} twice.", in_quotes(key)));
    }
  }
  return Labels({labels.begin(), labels.end()});
}

Result<GpuDemand> read_gpu_demand(const Row& row) {
  const auto count = static_cast<int>(KERF_TRY(row.count(kGpuCount, kMaxGpusPerPod)));
  if (count != 1 && row.is_missing(kShare)) return GpuDemand::whole(count);
  const MilliGpu each(KERF_TRY(row.count(kShare, (kWholeGpu * kMaxGpusPerPod).count())));
  const auto refuse = [&](std::string_view cause) {
    return row.reject(kShare, fmt::format("is {}, but {}", each.count(), cause));
  };
  if (each > kWholeGpu) {
    return refuse("a share of one GPU is at most 1000. For two whole GPUs, set num_gpu to 2.");
  }
  if (count == 0 && each > MilliGpu()) return refuse("num_gpu is 0. For a share, set it to 1.");
  if (count == 1 && each == MilliGpu()) return refuse("num_gpu is 1. For no GPU, set it to 0.");
  if (count > 1 && each < kWholeGpu) {
    return refuse(fmt::format("num_gpu is {}. A pod with several GPUs takes 1000 of each.", count));
  }
  return GpuDemand{count, each};
}

Result<Request> read_request(const Row& row) {
  Request request;
  request.cpu = KERF_TRY(read_cpu_cell(row));
  request.memory = KERF_TRY(read_memory_cell(row));
  request.gpu = KERF_TRY(read_gpu_demand(row));
  if (request.gpu.is_none() || row.is_missing(kModels)) return request;
  auto models = parse_model_list(row.text(kModels));
  if (!models) return row.reject(kModels, models.error().message);
  request.models = std::move(*models);
  return request;
}

// gpu_spec is optional, so a misspelt heading would silently drop every pod's choice of models.
void warn_of_misnamed_models(std::string_view file, const CsvTable& table, Warnings& warnings) {
  if (table.has(kModels)) return;
  for (const std::string& heading : table.headings()) {
    const std::string lower = absl::AsciiStrToLower(heading);
    if (!absl::StrContains(lower, "spec") && !absl::StrContains(lower, "model")) continue;
    warnings.push_back(fmt::format("{}: the column {} is ignored. Models are read from gpu_spec.",
                                   file, in_quotes(heading)));
  }
}

}  // namespace

Result<std::vector<Node>> parse_openb_nodes(std::string_view file, std::string_view text) {
  const CsvTable table = KERF_TRY(CsvTable::parse(file, text, kNodeColumns, kMaxNodes));
  UniqueNames names;
  std::vector<Node> nodes(table.size());
  for (std::size_t i = 0; i < table.size(); ++i) {
    nodes[i].name = KERF_TRY(names.read(table[i]));
    nodes[i].cpu = KERF_TRY(read_cpu_cell(table[i]));
    nodes[i].memory = KERF_TRY(read_memory_cell(table[i]));
    nodes[i].gpus = KERF_TRY(read_gpus(table[i]));
    nodes[i].labels = KERF_TRY(read_labels(table[i]));
  }
  return nodes;
}

Result<std::vector<Pod>> parse_openb_pods(std::string_view file, std::string_view text,
                                          Warnings& warnings) {
  const CsvTable table = KERF_TRY(CsvTable::parse(file, text, kPodColumns, kMaxPods));
  warn_of_misnamed_models(file, table, warnings);
  UniqueNames names;
  std::vector<Pod> pods(table.size());
  for (std::size_t i = 0; i < table.size(); ++i) {
    pods[i].name = KERF_TRY(names.read(table[i]));
    pods[i].request = KERF_TRY(read_request(table[i]));
  }
  return pods;
}

}  // namespace kerf
