#include "controlplane/webhook/pod_patch.h"

#include <algorithm>
#include <set>

#include <absl/strings/str_replace.h>

#include "base/json_output.h"
#include "k8s/fields/names.h"

namespace kerf {
namespace {

constexpr const char* kVisibleDevices = "NVIDIA_VISIBLE_DEVICES";

std::string_view list_of(const GpuContainer& container) {
  return container.role == ContainerRole::kApp ? "containers" : "initContainers";
}

// Builds a JSON patch (RFC 6902).
class Patch {
 public:
  void add(const std::string& path, JsonValue value) {
    steps_.push_back({{"op", "add"}, {"path", path}, {"value", std::move(value)}});
  }

  void append(const Json& list, const std::string& path, JsonValue item) {
    if (list.exists()) {
      add(path + "/-", std::move(item));
    } else {
      add(path, JsonValue::array({std::move(item)}));
    }
  }

  void remove(const std::string& map, std::string_view key) {
    steps_.push_back({{"op", "remove"}, {"path", below(map, key)}});
  }

  static std::string below(const std::string& map, std::string_view key) {
    return map + '/' + absl::StrReplaceAll(std::string(key), {{"~", "~0"}, {"/", "~1"}});
  }

  std::string text() const { return steps_.empty() ? "" : to_json_text(steps_); }

 private:
  JsonValue steps_ = JsonValue::array();
};

void rewrite_resources(const Json& resources, const GpuContainer& container, Patch& patch) {
  const std::string path =
      fmt::format("/spec/{}/{}/resources", list_of(container), container.position);
  if (!resources.exists()) patch.add(path, JsonValue::object());
  for (const char* section : {"limits", "requests"}) {
    const std::string map = Patch::below(path, section);
    if (!resources[section].exists()) patch.add(map, JsonValue::object());
    for (const std::string& name : container.request.written_as) {
      if (resources[section][name].exists()) patch.remove(map, name);
    }
    for (const auto& [name, amount] : container.request.native_amounts()) {
      patch.add(Patch::below(map, name), std::to_string(amount));
    }
  }
}

// NVIDIA's runtime would show every GPU to a container whose image asks for all of them, as the
// CUDA images do.
void hide_gpus_from_other_containers(const Json& object, const PodObject& pod, Patch& patch) {
  std::set<std::string_view> with_gpus;
  for (const GpuContainer& container : pod.gpu_containers) with_gpus.insert(container.name);
  for (const std::string_view list : {"initContainers", "containers"}) {
    const std::vector<Json> containers = object["spec"][list].items();
    for (std::size_t i = 0; i < containers.size(); ++i) {
      if (with_gpus.contains(containers[i]["name"].text()) || sets_visible_devices(containers[i])) {
        continue;
      }
      patch.append(containers[i]["env"], fmt::format("/spec/{}/{}/env", list, i),
                   {{"name", kVisibleDevices}, {"value", "void"}});
    }
  }
}

}  // namespace

bool sets_visible_devices(const Json& container) {
  return std::ranges::any_of(container["env"].items(), [](const Json& variable) {
    return variable["name"].text() == kVisibleDevices;
  });
}

std::string patch_for(const Json& object, const PodObject& pod, const WebhookOptions& options) {
  const Json spec = object["spec"];
  Patch patch;
  if (pod.scheduler_name != names::kScheduler) patch.add("/spec/schedulerName", names::kScheduler);
  const ContainerSpecs specs(object);
  for (const GpuContainer& container : pod.gpu_containers) {
    if (container.request.dialect.empty()) continue;
    rewrite_resources(specs.of(container)["resources"], container, patch);
  }
  // A copy of a running pod has these annotations, and the admission policy would refuse it for
  // them.
  for (const std::string_view key : {names::kGpusAnnotation, names::kTermAnnotation}) {
    if (object["metadata"]["annotations"][key].exists()) patch.remove("/metadata/annotations", key);
  }
  if (pod.gpu_containers.empty()) return patch.text();
  // The options' runtime class is NVIDIA's, and so is the default toleration.
  const bool is_for_amd = pod.pod.request.pool.vendor() == GpuVendor::kAmd;
  const Toleration toleration{is_for_amd && options.toleration == names::kGpuResource
                                  ? std::string(names::kAmdGpuResource)
                                  : options.toleration,
                              std::nullopt, "NoSchedule"};
  const auto covers_it = [&toleration](const Toleration& own) {
    return (own.key.empty() || own.key == toleration.key) && !own.value &&
           (own.effect.empty() || own.effect == toleration.effect);
  };
  if (!toleration.key.empty() && std::ranges::none_of(pod.pod.request.tolerations, covers_it)) {
    patch.append(spec["tolerations"], "/spec/tolerations",
                 {{"key", toleration.key}, {"operator", "Exists"}, {"effect", toleration.effect}});
  }
  if (!is_for_amd && !options.runtime_class.empty() && !spec["runtimeClassName"].exists()) {
    patch.add("/spec/runtimeClassName", options.runtime_class);
    hide_gpus_from_other_containers(object, pod, patch);
  }
  return patch.text();
}

}  // namespace kerf
