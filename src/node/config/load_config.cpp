#include "node/config/load_config.h"

#include <algorithm>
#include <filesystem>

#include <absl/strings/str_join.h>
#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"
#include "k8s/json/document_file.h"
#include "node/config/config_rules.h"
#include "node/config/host_paths.h"
#include "node/config/settings.h"

namespace kerf {
namespace {

// The valid keys that have no Setting. The last two belong to other programs that read the same
// file.
const std::vector<std::string_view>& other_known_keys() {
  static const std::vector<std::string_view> keys = {"version",
                                                     "resources.gpus[].pattern",
                                                     "resources.gpus[].name",
                                                     "resources.mig[].pattern",
                                                     "resources.mig[].name",
                                                     "sharing.*.renameByDefault",
                                                     "sharing.*.failRequestsGreaterThanOne",
                                                     "sharing.*.resources[].name",
                                                     "sharing.*.resources[].replicas",
                                                     "sharing.*.resources[].rename",
                                                     "sharing.*.resources[].devices",
                                                     "flags.gfd",
                                                     "flags.useNodeFeatureAPI"};
  return keys;
}

// NVIDIA's plugin accepts keys that it does not know, so a file that has one must still work.
void warn_of_unknown_keys(const DocumentFile& file, const std::string& name, const Json& value,
                          const std::string& path, LoadedConfig& loaded) {
  std::vector<std::string_view> known = other_known_keys();
  for (const Setting& setting : agent_settings()) known.emplace_back(setting.key);
  if (!path.empty() && std::ranges::count(known, path) > 0) return;
  if (value.is_list()) {
    for (const Json& item : value.items()) {
      warn_of_unknown_keys(file, name, item, path + "[]", loaded);
    }
  }
  if (!value.is_object()) return;
  for (const auto& [key, child] : value.fields()) {
    const bool is_strategy = path == "sharing" && (key == "mps" || key == "timeSlicing");
    const std::string inner =
        fmt::format("{}{}{}", path, path.empty() ? "" : ".", is_strategy ? "*" : key);
    const auto leads_to = [&inner](std::string_view full) {
      return full == inner || full.starts_with(inner + '.') || full.starts_with(inner + '[');
    };
    if (std::ranges::any_of(known, leads_to)) {
      warn_of_unknown_keys(file, name, child, inner, loaded);
    } else if (loaded.warnings.size() < 20) {
      loaded.warnings.push_back(fmt::format("{}:{}: the key {} is unknown, and ignored.", name,
                                            file.line_of(child), in_quotes(key)));
    }
  }
}

void apply_key(const Setting& setting, const Json& root, AgentConfig& config) {
  const std::vector<std::string> keys = split_list(setting.key, '.');
  Json value = root;
  for (const std::string& key : keys) value = value[key];
  if (keys.empty() || !value.exists()) return;
  std::vector<std::string> parts;
  for (const Json& part :
       setting.type == "LIST" && value.is_list() ? value.items() : std::vector{value}) {
    parts.push_back(part.text());
  }
  const std::string text = absl::StrJoin(parts, ",");
  if (const auto applied = setting.apply(text, config); !applied) {
    value.reject(fmt::format("is {}, {}", in_quotes(text), applied.error().message));
  }
}

Result<> apply_file(const std::string& name, LoadedConfig& loaded) {
  const std::string text = KERF_TRY(read_text_file(name));
  const DocumentFile file = KERF_TRY(DocumentFile::parse(text, name));
  if (file.documents().empty()) return {};
  const Json root = file.documents().front();
  if (file.documents().size() > 1) root.reject("is followed by another. The file should hold one.");
  if (!root["version"].text().empty() && root["version"].text() != "v1") {
    root["version"].reject("should be v1.");
  }
  for (const Setting& setting : agent_settings()) apply_key(setting, root, loaded.config);
  loaded.config.gpu_names = decode_naming_rules(root["resources"]["gpus"]);
  loaded.config.mig_names = decode_naming_rules(root["resources"]["mig"]);
  loaded.config.sharing = decode_sharing(root["sharing"]);
  KERF_TRY(file.check(root));
  warn_of_unknown_keys(file, name, root, "", loaded);
  return {};
}

Result<> apply_variables_and_flags(const ConfigSources& sources, AgentConfig& config) {
  for (const Setting& setting : agent_settings()) {
    std::string source;
    std::string value;
    for (const std::string& variable : split_list(setting.variables, ',')) {
      if (!value.empty()) break;
      source = variable;
      value = sources.variable(variable);
    }
    if (const auto flag = sources.flags.find(setting.flags); flag != sources.flags.end()) {
      source = split_list(setting.flags, ',').front();
      value = flag->second;
    } else if (value.empty()) {
      continue;
    }
    if (const auto applied = setting.apply(value, config); !applied) {
      return bad_input("{} is {}, {}", source, in_quotes(value), applied.error().message);
    }
  }
  return {};
}

// NVIDIA's plugin reads custom names and device lists but ignores them, so a file may have some
// that nobody expects to take effect.
void drop_custom_names(LoadedConfig& loaded) {
  const AgentConfig before = loaded.config;
  loaded.config.gpu_names.clear();
  loaded.config.mig_names.clear();
  for (SharingRule& rule : loaded.config.sharing.rules) rule = {rule.resource, rule.replicas};
  if (loaded.config == before) return;
  loaded.warnings.push_back(
      before.config_file +
      ": resources, rename and devices are ignored while --model-resources is off.");
}

}  // namespace

Result<LoadedConfig> load_config(const ConfigSources& sources) {
  LoadedConfig loaded;
  AgentConfig& config = loaded.config;
  for (const Setting& setting : agent_settings()) {
    KERF_TRY(setting.apply(setting.default_value, config));
  }
  // The flags are applied twice: first to learn the file's name, and then to override the file.
  KERF_TRY(apply_variables_and_flags(sources, config));
  if (!config.config_file.empty()) KERF_TRY(apply_file(std::string(config.config_file), loaded));
  KERF_TRY(apply_variables_and_flags(sources, config));

  if (config.model_resources == ModelResources::kOff) drop_custom_names(loaded);
  if (config.driver_root.empty()) config.driver_root = "/";
  if (config.host_root.empty()) config.host_root = find_host_root(config);
  if (config.gpu_operator && config.host_root.empty()) {
    return bad_input("--gpu-operator needs the host's root: mount it, and give --host-root.");
  }
  if (!config.host_root.empty() && !path_exists(config.host_root)) {
    return bad_input("--host-root is {}, but nothing is mounted there.",
                     in_quotes(config.host_root));
  }
  if (config.kubelet_socket.empty()) {
    config.kubelet_socket = config.kubelet_folder + "/device-plugins/kubelet.sock";
  }
  if (config.limit_folder.empty()) {
    config.limit_folder =
        std::filesystem::path(config.kubelet_socket).replace_filename("kerf/limit");
  }
  std::error_code ignored;
  config.limit_folder = std::filesystem::absolute(config.limit_folder, ignored);
  if (config.enforce == EnforcementMode::kMps && config.mps_root.empty()) {
    return bad_input("--enforce mps needs --mps-root.");
  }
  if (config.sharing.mps && config.mps_root.empty()) {
    return bad_input("{}: sharing.mps needs --mps-root.", config.config_file);
  }
  if (config.sharing.mps && config.mig_strategy >= MigStrategy::kMixed) {
    return bad_input("{}: sharing.mps does not work with the MIG strategy mixed.",
                     config.config_file);
  }
  return loaded;
}

}  // namespace kerf
