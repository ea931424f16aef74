#include "node/gpu/nvidia/device_nodes.h"

#include <fmt/core.h>

#include "base/file.h"
#include "base/text.h"
#include "node/gpu/rooted_path.h"

namespace kerf {
namespace {

constexpr unsigned kControlMinor = 255;

// Parses a kernel file, such as /proc/devices, whose lines have a word and a number in either
// order.
std::map<std::string, unsigned> numbers_by_word(std::string_view text) {
  std::map<std::string, unsigned> numbers;
  for (const std::string& line : split_list(text, '\n')) {
    const std::vector<std::string> words = split_list(line, ' ');
    for (std::size_t i = 0; i < words.size() && words.size() == 2; ++i) {
      if (const auto number = parse_unsigned(words[i])) {
        numbers.emplace(words[1 - i], static_cast<unsigned>(*number));
      }
    }
  }
  return numbers;
}

class DeviceNodeFinder {
 public:
  explicit DeviceNodeFinder(const DriverRoots& roots) : roots_(&roots) {
    const std::string devices = read_proc("devices");
    majors_ = numbers_by_word(std::string_view(devices).substr(0, devices.find("Block devices")));
    // Drivers before 550 register the GPUs under this name.
    if (majors_.contains("nvidia-frontend")) majors_["nvidia"] = majors_["nvidia-frontend"];
  }

  // `module` is the name of the node's major number in /proc/devices.
  void add(std::vector<DeviceNode>& nodes, const std::string& path, const std::string& module = "",
           unsigned minor_number = 0) const {
    DeviceNode node{below(roots_->dev_on_host, path), path,
                    path_exists(below(roots_->dev_seen_by_agent, path))};
    const auto major_number = majors_.find(module);
    if (major_number != majors_.end() && !(node.exists && roots_->sees_hosts_dev)) {
      node.number = {major_number->second, minor_number};
    }
    if (node.exists || node.number) nodes.push_back(std::move(node));
  }

  // Adds the node that grants access to a MIG instance. `instance` looks like "gi1" or "gi1/ci0".
  void add_capability(std::vector<DeviceNode>& nodes, int gpu_minor, const std::string& instance) {
    auto minors = numbers_by_word(read_proc(
        fmt::format("driver/nvidia/capabilities/gpu{}/mig/{}/access", gpu_minor, instance)));
    std::string key = "DeviceFileMinor:";
    if (!minors.contains(key)) {
      // NVIDIA's runtime hides that folder from a container, but not the table of all instances.
      minors = numbers_by_word(read_proc("driver/nvidia-caps/mig-minors"));
      key = fmt::format("gpu{}/{}/access", gpu_minor, instance);
    }
    if (!minors.contains(key)) return;
    add(nodes, fmt::format("/dev/nvidia-caps/nvidia-cap{}", minors[key]), "nvidia-caps",
        minors[key]);
  }

 private:
  std::string read_proc(const std::string& name) const {
    return read_file(below(roots_->proc, name)).value_or("");
  }

  const DriverRoots* roots_;
  std::map<std::string, unsigned> majors_;
};

}  // namespace

DeviceNodes find_device_nodes(const DriverRoots& roots, const std::vector<Device>& gpus) {
  DeviceNodeFinder finder(roots);
  DeviceNodes nodes;
  finder.add(nodes.control, kControlNode, "nvidia", kControlMinor);
  finder.add(nodes.control, kUvmNode, "nvidia-uvm", 0);
  finder.add(nodes.control, "/dev/nvidia-uvm-tools", "nvidia-uvm", 1);
  finder.add(nodes.control, "/dev/nvidia-modeset");
  finder.add(nodes.control, "/dev/dxg");
  for (const Device& gpu : gpus) {
    if (!gpu.minor_number) continue;
    const int minor_number = *gpu.minor_number;
    std::vector<DeviceNode>& of_gpu = nodes.by_uuid[gpu.uuid];
    finder.add(of_gpu, fmt::format("/dev/nvidia{}", minor_number), "nvidia",
               static_cast<unsigned>(minor_number));
    for (const MigInstance& instance : gpu.mig_instances) {
      std::vector<DeviceNode>& own = nodes.by_uuid[instance.uuid] = of_gpu;
      const std::string gpu_instance = fmt::format("gi{}", instance.gpu_instance);
      finder.add_capability(own, minor_number, gpu_instance);
      finder.add_capability(own, minor_number,
                            fmt::format("{}/ci{}", gpu_instance, instance.compute_instance));
    }
  }
  return nodes;
}

std::optional<DeviceNode> find_imex_channel(const DriverRoots& roots) {
  const std::string path = "/dev/nvidia-caps-imex-channels/channel0";
  if (!path_exists(below(roots.dev_seen_by_agent, path))) return std::nullopt;
  return DeviceNode{below(roots.dev_on_host, path), path};
}

}  // namespace kerf
