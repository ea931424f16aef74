#include "node/inventory/node_labels.h"

#include <algorithm>
#include <array>
#include <set>

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include "base/text.h"
#include "model/gpu_name.h"
#include "model/topology.h"

namespace kerf {
namespace {

using LabelMap = std::map<std::string, std::string>;

constexpr std::string_view kModelLabelPrefix = "gpu.kerf.dev/";

// The admission policy kerf-agent in deploy/chart/templates/policies.yaml lets the agent change
// only these labels, the clique's and AMD's below, so change both together.
constexpr std::array<std::string_view, 11> kDiscoveryLabelPrefixes = {
    "nvidia.com/gpu.product",          "nvidia.com/gpu.count",   "nvidia.com/gpu.memory",
    "nvidia.com/gpu.replicas",         "nvidia.com/gpu.family",  "nvidia.com/gpu.compute.",
    "nvidia.com/gpu.sharing-strategy", "nvidia.com/cuda.driver", "nvidia.com/cuda.runtime",
    "nvidia.com/mig.capable",          "nvidia.com/mig.strategy"};

constexpr std::array<std::string_view, 7> kAmdLabels = {"amd.com/gpu.product-name",
                                                        "amd.com/gpu.vram",
                                                        "amd.com/gpu.device-id",
                                                        "amd.com/gpu.simd-count",
                                                        "amd.com/gpu.cu-count",
                                                        "amd.com/gpu.driver-version",
                                                        "amd.com/gpu.compute-memory-partition"};

std::string label_value(std::string text) {
  std::erase_if(text, [](unsigned char c) {
    return !absl::ascii_isalnum(c) && c != ' ' && c != '-' && c != '.' && c != '_';
  });
  std::ranges::replace(text, ' ', '-');
  text.erase(0, text.find_first_not_of("-._"));
  text.resize(std::min<std::size_t>(text.size(), 63));
  return text.erase(text.find_last_not_of("-._") + 1);
}

// The GPU with the least memory represents its model.
void describe_model(const std::string& prefix, const std::vector<const Device*>& gpus,
                    LabelMap& labels) {
  const Device& gpu = **std::ranges::min_element(
      gpus, {}, [](const Device* one) { return std::tie(one->memory, one->product); });
  labels[prefix + "product"] = label_value(gpu.product);
  labels[prefix + "count"] = std::to_string(gpus.size());
  if (gpu.memory > Bytes()) {
    labels[prefix + "memory"] = std::to_string(whole_mebibytes(gpu.memory));
  }
  if (gpu.compute_major > 0) labels[prefix + "family"] = family_of(gpu);
}

void describe_versions(const Discovery& discovery, LabelMap& labels) {
  const std::vector<std::string> parts = split_list(discovery.driver_version, '.');
  const std::array<std::pair<const char*, const char*>, 3> names = {
      {{"major", "major"}, {"minor", "minor"}, {"revision", "rev"}}};
  for (std::size_t i = 0; i < names.size(); ++i) {
    labels[fmt::format("nvidia.com/cuda.driver-version.{}", names[i].first)] =
        labels[fmt::format("nvidia.com/cuda.driver.{}", names[i].second)] =
            i < parts.size() ? label_value(parts[i]) : "";
  }
  labels["nvidia.com/cuda.driver-version.full"] = label_value(discovery.driver_version);
  const std::string major = std::to_string(discovery.cuda_version / 1000);
  const std::string minor = std::to_string(discovery.cuda_version % 1000 / 10);
  labels["nvidia.com/cuda.runtime-version.full"] = major + '.' + minor;
  labels["nvidia.com/cuda.runtime-version.major"] = labels["nvidia.com/cuda.runtime.major"] = major;
  labels["nvidia.com/cuda.runtime-version.minor"] = labels["nvidia.com/cuda.runtime.minor"] = minor;
}

// Where one nvidia.com/gpu is a MIG instance or a replica, NVIDIA's labels describe that, and not
// the whole GPU.
void describe_slicing(const NodeInventory& inventory, const Device& gpu, LabelMap& labels) {
  std::string product = gpu.product;
  const auto general = inventory.plan.resources.find("nvidia.com/gpu");
  const bool has_general = general != inventory.plan.resources.end();
  std::string uuid = gpu.uuid;
  if (has_general && inventory.config.mig_strategy == MigStrategy::kSingle) {
    const PluginDevice& first = general->second.front();
    for (const MigInstance& instance : inventory.discovery.gpus[first.gpu].mig_instances) {
      if (instance.uuid != first.uuid) continue;
      uuid = instance.uuid;
      product += "-MIG-" + instance.profile;
      labels["nvidia.com/gpu.memory"] = std::to_string(whole_mebibytes(instance.memory));
      labels["nvidia.com/gpu.count"] =
          std::to_string(std::ssize(general->second) /
                         std::ranges::count(general->second, uuid, &PluginDevice::uuid));
    }
  }
  std::ptrdiff_t replicas = 1;
  for (const auto& [resource, devices] : inventory.plan.resources) {
    replicas = std::max(replicas, std::ranges::count(devices, uuid, &PluginDevice::uuid));
  }
  const Sharing& sharing = inventory.config.sharing;
  labels["nvidia.com/gpu.replicas"] = std::to_string(replicas);
  labels["nvidia.com/gpu.sharing-strategy"] = replicas == 1 ? "none"
                                              : sharing.mps ? "mps"
                                                            : "time-slicing";
  labels["nvidia.com/gpu.product"] =
      label_value(replicas > 1 && !sharing.rename_by_default ? product + "-SHARED" : product);
}

// The node has a clique only if all its GPUs that have joined one agree.
void describe_clique(const Discovery& discovery, LabelMap& labels) {
  std::set<std::string> cliques;
  for (const Device& gpu : discovery.gpus) {
    if (gpu.clique && !gpu.clique->empty()) cliques.insert(*gpu.clique);
  }
  if (cliques.size() == 1) labels[std::string(kCliqueLabel)] = *cliques.begin();
}

// The values are in the form of AMD's node labeller, and in the order of kAmdLabels.
void describe_as_amd_does(const Discovery& discovery, const Device& gpu, LabelMap& labels) {
  std::string product = gpu.product;
  std::ranges::replace(product, ' ', '_');
  const std::array<std::string, kAmdLabels.size()> values = {
      product,
      gpu.memory > Bytes() ? fmt::format("{}G", (whole_mebibytes(gpu.memory) + 512) / 1024) : "",
      gpu.amd->device_id,
      std::to_string(gpu.amd->simd_count),
      std::to_string(gpu.amd->compute_units),
      discovery.driver_version,
      gpu.amd->partition};
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!values[i].empty()) labels[std::string(kAmdLabels[i])] = label_value(values[i]);
  }
}

}  // namespace

std::string family_of(const Device& gpu) {
  if (gpu.compute_major == 7) return gpu.compute_minor < 5 ? "volta" : "turing";
  if (gpu.compute_major == 8) return gpu.compute_minor < 9 ? "ampere" : "ada-lovelace";
  const std::map<int, std::string> families = {{1, "tesla"},      {2, "fermi"},      {3, "kepler"},
                                               {5, "maxwell"},    {6, "pascal"},     {9, "hopper"},
                                               {10, "blackwell"}, {12, "blackwell"}, {13, "rubin"}};
  const auto family = families.find(gpu.compute_major);
  return family != families.end() ? family->second : "undefined";
}

LabelMap node_labels(const NodeInventory& inventory) {
  std::map<std::string, std::vector<const Device*>> by_model;
  for (const Device& gpu : inventory.discovery.gpus) {
    by_model[model_name(gpu.product, gpu.memory)].push_back(&gpu);
  }
  LabelMap labels;
  for (const auto& [model, gpus] : by_model) {
    describe_model(fmt::format("{}{}.", kModelLabelPrefix, model), gpus, labels);
  }
  if (by_model.empty() || !inventory.config.node_labels) return labels;

  const auto& commonest = std::ranges::max_element(by_model, {}, [](const auto& model) {
                            return model.second.size();
                          })->second;
  const Device& gpu = **std::ranges::min_element(commonest, {}, &Device::uuid);
  if (gpu.amd) {
    describe_as_amd_does(inventory.discovery, gpu, labels);
    return labels;
  }
  describe_model("nvidia.com/gpu.", commonest, labels);
  if (gpu.compute_major > 0) {
    labels["nvidia.com/gpu.compute.major"] = std::to_string(gpu.compute_major);
    labels["nvidia.com/gpu.compute.minor"] = std::to_string(gpu.compute_minor);
  }
  describe_slicing(inventory, gpu, labels);
  describe_versions(inventory.discovery, labels);
  describe_clique(inventory.discovery, labels);
  labels["nvidia.com/mig.capable"] =
      std::ranges::any_of(inventory.discovery.gpus, &Device::mig_capable) ? "true" : "false";
  const MigStrategy strategy = inventory.config.mig_strategy;
  if (strategy != MigStrategy::kNone) {
    labels["nvidia.com/mig.strategy"] = strategy == MigStrategy::kSingle ? "single" : "mixed";
  }
  return labels;
}

bool is_label_managed_by_agent(std::string_view key, const NodeInventory& inventory) {
  const AgentConfig& config = inventory.config;
  // Where the GPUs are on no fabric, the operator may have set this label by hand.
  if (key == kCliqueLabel) {
    const auto is_on_a_fabric = [](const Device& gpu) { return gpu.clique.has_value(); };
    return config.node_labels && std::ranges::any_of(inventory.discovery.gpus, is_on_a_fabric);
  }
  const auto starts = [key](std::string_view prefix) { return key.starts_with(prefix); };
  const bool is_of_the_vendor = inventory.discovery.vendor() == GpuVendor::kAmd
                                    ? std::ranges::count(kAmdLabels, key) > 0
                                    : std::ranges::any_of(kDiscoveryLabelPrefixes, starts);
  return starts(kModelLabelPrefix) || (config.node_labels && is_of_the_vendor);
}

}  // namespace kerf
