#include "node/inventory/resources.h"

#include <algorithm>
#include <set>

#include <fmt/core.h>
#include <fnmatch.h>

#include "base/containers.h"
#include "k8s/fields/names.h"
#include "model/gpu_name.h"

namespace kerf {
namespace {

constexpr std::string_view kMigTokenPrefix = "on-demand-";

// A pattern may match any part of the text, as in NVIDIA's config file.
std::optional<std::string> name_by_rule(const std::vector<NamingRule>& rules,
                                        const std::string& text) {
  for (const NamingRule& rule : rules) {
    if (fnmatch(('*' + rule.pattern + '*').c_str(), text.c_str(), FNM_CASEFOLD) == 0) {
      return rule.resource;
    }
  }
  return std::nullopt;
}

// Under the MIG strategy `single`, nvidia.com/gpu has to mean one thing, so only the commonest
// profile is offered.
std::optional<std::string> commonest_profile(const std::vector<Device>& gpus) {
  std::map<std::string, int> counts;
  for (const Device& gpu : gpus) {
    for (const MigInstance& instance : gpu.mig_instances) {
      if (!instance.is_on_demand()) ++counts[instance.profile];
    }
  }
  if (counts.empty()) return std::nullopt;
  return std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; })
      ->first;
}

class ResourcePlanner {
 public:
  ResourcePlanner(const std::vector<Device>& gpus, const AgentConfig& config)
      : config_(&config), matches_by_rule_(config.sharing.rules.size()) {
    if (config.mig_strategy == MigStrategy::kSingle) single_profile_ = commonest_profile(gpus);
    for (std::size_t position = 0; position < gpus.size(); ++position) {
      add_gpu(gpus[position], position);
    }
    for (std::size_t i = 0; i < matches_by_rule_.size(); ++i) {
      if (matches_by_rule_[i] > 0) continue;
      plan_.warnings.push_back(fmt::format("the sharing rule for {} applies to no device.",
                                           config.sharing.rules[i].resource));
    }
  }

  ResourcePlan take() { return std::move(plan_); }

 private:
  void add_gpu(const Device& gpu, std::size_t position) {
    const PluginDevice whole{gpu.uuid, gpu.uuid, std::to_string(gpu.index), position};
    if (config_->creates_mig_instances() && gpu.mig_capable && !gpu.has_static_layout()) {
      add_on_demand(gpu, whole);
    } else if (gpu.mig_enabled && config_->mig_strategy != MigStrategy::kNone) {
      if (gpu.mig_instances.empty()) leave_out(whole, "MIG is on, but it has no instances");
      for (const MigInstance& instance : gpu.mig_instances) {
        if (instance.is_on_demand()) continue;
        add_instance(instance, {instance.uuid, instance.uuid,
                                fmt::format("{}:{}", gpu.index, instance.index), position});
      }
    } else if (single_profile_) {
      leave_out(whole, "under the MIG strategy single, all GPUs need MIG on or off alike");
    } else if (add_whole(gpu, whole) && !gpu.mig_enabled) {
      add_shareable(whole);
    }
  }

  // A GPU whose mode the agent can switch is offered in every way, whichever mode it is in.
  void add_on_demand(const Device& gpu, const PluginDevice& whole) {
    if (!gpu.mig_enabled || !gpu.mig_mode_is_fixed) {
      if (!add_whole(gpu, whole)) return;
      add_shareable(whole);
    }
    if (!gpu.mig_enabled && gpu.mig_mode_is_fixed) return;
    if (gpu.mig_profiles->empty()) {
      if (gpu.mig_enabled) {
        leave_out(whole, "MIG is on, but the driver lists no profile that Kerf can use");
      }
      return;
    }
    plan_.on_demand.push_back(whole);
    for (const MigProfile& profile : *gpu.mig_profiles) {
      plan_.mig_tokens[mig_resource(profile.name)] += profile.copies_beside(0);
    }
  }

  // Returns false if the GPU is offered as replicas.
  bool add_whole(const Device& gpu, const PluginDevice& whole) {
    const std::string any_model(whole_gpu_resource(gpu.vendor()));
    const std::string of_model = any_model + '-' + model_name(gpu.product, gpu.memory);
    if (!gpu.amd) {
      return add(whole, any_model,
                 name_by_rule(config_->gpu_names, gpu.product).value_or(of_model));
    }
    const bool is_named = config_->names_amd_partitions && !gpu.amd->partition.empty();
    return add(whole, is_named ? "amd.com/" + gpu.amd->partition : any_model, of_model);
  }

  void add_shareable(const PluginDevice& whole) {
    if (config_->shares && !config_->node_name.empty()) plan_.shareable.push_back(whole);
  }

  void add_instance(const MigInstance& instance, const PluginDevice& device) {
    const std::string default_name = mig_resource(instance.profile);
    const std::string own =
        name_by_rule(config_->mig_names, instance.profile).value_or(default_name);
    if (!single_profile_ || instance.profile == single_profile_) {
      add(device, single_profile_ ? std::string(names::kGpuResource) : own, own);
      return;
    }
    leave_out(device, fmt::format("under the MIG strategy single, all instances need to be {}",
                                  *single_profile_));
  }

  // Offers the device under its `general` name, its model's `own` name, or both. Returns false if
  // it is offered as replicas.
  bool add(const PluginDevice& device, const std::string& general, const std::string& own) {
    std::set<std::string> resources;
    if (config_->model_resources != ModelResources::kSplit) resources.insert(general);
    if (config_->model_resources != ModelResources::kOff) resources.insert(own);
    const SharingRule* rule = take_sharing_rule(device, general, own);
    if (rule == nullptr) {
      for (const std::string& resource : resources) plan_.resources[resource].push_back(device);
      return true;
    }
    const std::string suffix = config_->sharing.rename_by_default ? ".shared" : "";
    if (!rule->rename.empty()) resources = {rule->rename};
    for (const std::string& resource : resources) {
      for (int number = 0; number < rule->replicas; ++number) {
        PluginDevice replica = device;
        replica.id = fmt::format("{}::{}", device.uuid, number);
        replica.is_replica = true;
        // NVIDIA's control daemon knows nothing of model names.
        if (config_->sharing.mps) replica.mps_folder = general + suffix;
        plan_.resources[rule->rename.empty() ? resource + suffix : resource].push_back(replica);
      }
    }
    return false;
  }

  const SharingRule* take_sharing_rule(const PluginDevice& device, const std::string& general,
                                       const std::string& own) {
    const bool has_own_name = config_->model_resources != ModelResources::kOff;
    for (std::size_t i = 0; i < matches_by_rule_.size(); ++i) {
      const SharingRule& rule = config_->sharing.rules[i];
      if (rule.resource != general && (rule.resource != own || !has_own_name)) continue;
      if (!rule.devices.empty() && !rule.devices.contains(device.uuid) &&
          !rule.devices.contains(device.index)) {
        continue;
      }
      if (matches_by_rule_[i]++ < rule.first_devices || rule.first_devices == 0) return &rule;
    }
    return nullptr;
  }

  void leave_out(const PluginDevice& device, const std::string& cause) {
    plan_.warnings.push_back(fmt::format("GPU {} is not offered: {}.", device.index, cause));
  }

  const AgentConfig* config_;
  std::optional<std::string> single_profile_;
  std::vector<std::size_t> matches_by_rule_;  // How many devices each sharing rule has matched.
  ResourcePlan plan_;
};

}  // namespace

const std::vector<PluginDevice>& ResourcePlan::devices_of(const std::string& resource) const {
  static const std::vector<PluginDevice> none;
  const auto devices = resources.find(resource);
  return devices != resources.end() ? devices->second : none;
}

std::map<std::string, std::int64_t> ResourcePlan::device_counts() const {
  std::map<std::string, std::int64_t> counts;
  for (const auto& [resource, devices] : resources) counts[resource] = std::ssize(devices);
  for (const auto& [resource, tokens] : mig_tokens) counts[resource] += tokens;
  if (share_tokens() > 0) counts.emplace(names::kShareResource, share_tokens());
  return counts;
}

std::int64_t ResourcePlan::share_tokens() const {
  const auto is_only_on_demand = [this](const PluginDevice& gpu) {
    return !contains(shareable, gpu);
  };
  return kWholeGpu.count() *
         (std::ssize(shareable) + std::ranges::count_if(on_demand, is_only_on_demand));
}

bool ResourcePlan::is_on_demand(const std::string& gpu) const {
  return contains(on_demand, gpu, &PluginDevice::uuid);
}

ResourcePlan plan_resources(const std::vector<Device>& gpus, const AgentConfig& config) {
  return ResourcePlanner(gpus, config).take();
}

std::string mig_resource(std::string profile) {
  std::ranges::replace_if(profile, [](char c) { return c == '+' || c == ',' || c == ' '; }, '.');
  return "nvidia.com/mig-" + profile;
}

std::string mig_token(std::int64_t number) { return fmt::format("{}{}", kMigTokenPrefix, number); }

bool is_mig_token(std::string_view device_id) { return device_id.starts_with(kMigTokenPrefix); }

std::string uuid_of(const std::string& device_id) {
  return device_id.substr(0, device_id.find("::"));
}

}  // namespace kerf
