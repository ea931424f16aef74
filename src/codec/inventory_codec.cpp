#include "codec/inventory_codec.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "codec/gpu_ask.h"
#include "codec/names.h"
#include "model/connected_set.h"
#include "model/limits.h"

namespace kerf {
namespace {

class InventoryDecoder {
 public:
  InventoryDecoder(const Json& root, const std::vector<std::string>& cordoned)
      : root_(root), cordoned_(&cordoned), entries_(root["gpus"].items()) {}

  std::vector<std::string> decode_into(Node& node) && {
    if (root_["version"].text() != "1") {
      root_["version"].reject("should be 1, the only version that this Kerf reads.");
    }
    if (entries_.size() > kMaxGpusPerNode) {
      root_["gpus"].reject(
          fmt::format("lists {} GPUs, but the limit is {}.", entries_.size(), kMaxGpusPerNode));
      return {};
    }
    for (std::size_t position = 0; position < entries_.size(); ++position) add_entry(position);
    std::ranges::stable_sort(gpus_, {}, [](const Listed& one) { return one.gpu.index; });
    gpus_.resize(std::min(gpus_.size(), kMaxGpusPerNode));  // MIG instances may be more.
    node.closeness = closeness();
    for (Listed& one : gpus_) node.gpus.push_back(std::move(one.gpu));
    node.enforcement = root_["enforcement"].text();
    if (root_["holders"].exists()) node.holders.emplace();
    for (const auto& [uid, uuids] : root_["holders"].fields()) {
      node.holders->emplace(uid, uuids.texts());
    }
    return {resources_.begin(), resources_.end()};
  }

 private:
  struct Listed {
    Gpu gpu;
    std::size_t entry = 0;
  };

  // What a GPU and a MIG instance both have.
  void decode_device(const Json& entry, Gpu& gpu) {
    gpu.uuid = entry["uuid"].text();
    const Bytes total = kMebibyte * entry["memoryMiB"].integer(0, kMaxGpuMebibytes);
    gpu.reserved_memory = kMebibyte * entry["reservedMiB"].integer(0, kMaxGpuMebibytes);
    if (gpu.reserved_memory > Bytes() && gpu.reserved_memory >= total) {
      entry["reservedMiB"].reject("should be less than memoryMiB.");
      gpu.reserved_memory = Bytes();
    }
    gpu.memory = total - gpu.reserved_memory;
    if (gpu.uuid.empty()) gpu.uuid = placeholder_uuid(gpu.index);
    gpu.healthy &= entry["healthy"].boolean(true) && !is_among(*cordoned_, gpu.uuid, gpu.index);
    if (!uuids_.insert(gpu.uuid).second) entry["uuid"].reject("is that of another GPU too.");
    if (entry["resources"].exists()) gpu.pools.emplace();
    for (const std::string& resource : entry["resources"].texts()) {
      if (const auto pool = pool_of_resource(resource)) gpu.pools->push_back(*pool);
      resources_.insert(resource);
    }
  }

  void add_entry(std::size_t position) {
    const Json entry = entries_[position];
    Gpu gpu{.index = static_cast<int>(entry["index"].exists() ? entry["index"].integer(0, 9999)
                                                              : static_cast<int>(position)),
            .product = entry["product"].text()};
    if (!indexes_.insert(gpu.index).second) entry["index"].reject("is that of another GPU too.");
    decode_device(entry, gpu);
    const std::vector<Json> instances = entry["mig"].items();
    if (instances.empty() || (gpu.pools && !gpu.pools->empty())) {
      gpus_.push_back({std::move(gpu), position});
      return;
    }
    for (const Json& instance : instances) {
      Gpu part = gpu;
      part.mig_profile = instance["profile"].text();
      part.pools = {std::string(kMigPoolPrefix) + part.mig_profile};
      decode_device(instance, part);
      gpus_.push_back({std::move(part), position});
    }
  }

  // Row by row, for the entries.
  std::vector<int> matrix(std::string_view key, int if_absent) const {
    const Json rows = root_["topology"][key];
    std::vector<int> cells;
    for (const Json& row : rows.items()) {
      for (const Json& cell : row.items()) cells.push_back(static_cast<int>(cell.integer(0, 100)));
    }
    const std::size_t size = entries_.size() * entries_.size();
    if (rows.exists() && cells.size() != size) {
      rows.reject("should have a row and a column per GPU.");
    }
    cells.resize(size, if_absent);
    return cells;
  }

  std::vector<std::int32_t> closeness() const {
    if (!root_["topology"].exists()) return {};
    const std::vector<int> nvlinks = matrix("nvlinks", 0);
    const std::vector<int> distances = matrix("pcieDistance", 50);
    std::vector<std::int32_t> cells;
    for (const Listed& a : gpus_) {
      for (const Listed& b : gpus_) {
        const std::size_t cell = (a.entry * entries_.size()) + b.entry;
        cells.push_back(
            a.entry == b.entry
                ? 0
                : closeness_of(nvlinks[cell], a.gpu.product == b.gpu.product, distances[cell]));
      }
    }
    return cells;
  }

  Json root_;
  const std::vector<std::string>* cordoned_;
  std::vector<Json> entries_;
  std::vector<Listed> gpus_;
  std::set<int> indexes_;
  std::set<std::string> uuids_;
  std::set<std::string> resources_;
};

}  // namespace

std::vector<std::string> decode_inventory(const Json& annotation,
                                          const std::vector<std::string>& cordoned, Node& node) {
  JsonDocument document;
  const auto inventory = document.parse(annotation.text());
  if (!inventory) {
    annotation.reject(fmt::format("is not JSON: {}.", inventory.error().cause));
    return {};
  }
  std::vector<std::string> resources = InventoryDecoder(*inventory, cordoned).decode_into(node);
  if (const auto problem = inventory->take_problem()) {
    annotation.reject("is faulty: " + problem->message);
  }
  return resources;
}

std::vector<std::string> decode_share_offenders(const Json& node) {
  const std::string text = node["metadata"]["annotations"][names::kInventoryAnnotation].text();
  if (text.find("\"evict\"") == std::string::npos) return {};  // As nearly always.
  JsonDocument document;
  const auto inventory = document.parse(text);
  return inventory ? (*inventory)["evict"].texts() : std::vector<std::string>();
}

std::vector<std::string> decode_cordoned_gpus(const Json& node) {
  return split_list(node["metadata"]["annotations"][names::kCordonAnnotation].text(), ',');
}

bool is_among(const std::vector<std::string>& cordoned, const std::string& uuid, int index) {
  return std::ranges::any_of(cordoned, [&](const std::string& one) {
    return one == uuid || one == std::to_string(index);
  });
}

}  // namespace kerf
