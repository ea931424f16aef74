#include "node/container/cdi_spec.h"

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/json_output.h"
#include "node/container/container_edits.h"
#include "node/container/shares.h"
#include "node/enforcement/limit_folder.h"
#include "node/inventory/dra_devices.h"
#include "node/inventory/driver_edits.h"
#include "node/inventory/state_file.h"

namespace kerf {
namespace {

constexpr std::string_view kClaimKind = "gpu.kerf.dev/claim";
// No request can have this name, so only a container that takes a whole claim gets such a device.
constexpr std::string_view kEveryRequest = "*";

JsonValue cdi_nodes(const std::vector<DeviceNode>& nodes) {
  auto list = JsonValue::array();
  for (const DeviceNode& node : nodes) {
    list.push_back({{"path", node.container_path}, {"hostPath", node.host_path}});
    if (!node.number) continue;
    list.back().update({{"type", "c"},
                        {"major", node.number->major_number},
                        {"minor", node.number->minor_number}});
  }
  return list;
}

void add_cdi_variables(const Variables& variables, JsonValue& edits) {
  for (const auto& [name, value] : variables) {
    edits["env"].push_back(fmt::format("{}={}", name, value));
  }
}

void add_cdi_mount(const ContainerEdits::Mount& mount, JsonValue& edits) {
  edits["mounts"].push_back(
      {{"hostPath", mount.host_path},
       {"containerPath", mount.container_path},
       {"options", {mount.read_only ? "ro" : "rw", "nosuid", "nodev", "bind"}}});
}

JsonValue device_edits(const NodeInventory& inventory, const DraDevice& device) {
  std::string variable = "KERF_GPU_" + device.index;
  std::ranges::replace(variable, ':', '_');
  // CDI refuses a device that has no edits, so each sets a variable in case it has no device nodes.
  const std::string& uuid = device.instance != nullptr ? device.instance->uuid : device.uuid;
  JsonValue edits = {{"env", {variable + '=' + uuid}}};
  const auto nodes = inventory.nodes.by_uuid.find(uuid);
  if (nodes != inventory.nodes.by_uuid.end()) edits["deviceNodes"] = cdi_nodes(nodes->second);
  return edits;
}

// Returns a spec that has the edits which a container needs for any GPU, and no devices yet.
JsonValue spec_of_kind(const NodeInventory& inventory, std::string_view kind) {
  JsonValue spec = {{"cdiVersion", "0.5.0"}, {"kind", kind}};
  JsonValue& edits = spec["containerEdits"];
  // Otherwise NVIDIA's runtime would add every GPU for an image that sets this to "all".
  if (inventory.discovery.vendor() == GpuVendor::kNvidia) {
    edits["env"] = {"NVIDIA_VISIBLE_DEVICES=void"};
  }
  edits["deviceNodes"] = cdi_nodes(inventory.nodes.control);
  const DriverEdits driver = driver_edits(inventory, inventory.cdi_hook);
  for (const HostFile& file : driver.mounts) {
    add_cdi_mount({file.host_path, file.container_path, true}, edits);
  }
  for (const std::vector<std::string>& arguments : driver.hooks) {
    edits["hooks"].push_back({{"hookName", "createContainer"},
                              {"path", inventory.cdi_hook},
                              {"args", arguments},
                              {"env", {"NVIDIA_CTK_DEBUG=false"}}});
  }
  return spec;
}

// Sorts the keys of every object, so that a spec's text does not depend on how it was built.
void sort_keys(JsonValue& value) {
  if (!value.is_structured()) return;
  for (JsonValue& child : value) sort_keys(child);
  if (value.is_object()) value = value.get<std::map<std::string, JsonValue>>();
}

Result<> save_spec(const std::string& path, JsonValue spec) {
  sort_keys(spec);
  std::error_code ignored;
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  return write_state_file({path, to_json_text(spec, 1)});
}

// Adds the variables that give the size of the request on each GPU, if any of them is a share.
void add_sizes_of_request(const NodeInventory& inventory, AllocatedClaim claim,
                          std::string_view request, const std::vector<DraDevice>& known,
                          ContainerEdits& edits) {
  std::erase_if(claim.devices, [request](const ClaimedDevice& device) {
    return request != kEveryRequest && device.request != request;
  });
  std::vector<GpuGrant> amounts;
  bool has_share = false;
  for (const DraDevice& device : known) {
    const auto is_it = [&](const ClaimedDevice& one) { return one.amount.uuid == device.uuid; };
    if (std::ranges::none_of(claim.devices, is_it)) continue;
    amounts.push_back(claim.usage_of(device.uuid));
    has_share |= std::ranges::any_of(claim.devices, [&](const ClaimedDevice& one) {
      return is_it(one) && is_partial_gpu(one.amount, inventory);
    });
  }
  if (has_share) add_share_sizes(inventory, amounts, edits);
}

}  // namespace

Result<> write_cdi_spec(const NodeInventory& inventory) {
  if (inventory.discovery.gpus.empty()) return {};  // A spec needs a device.
  std::string kind(cdi_kind_of(inventory.discovery.vendor()));
  JsonValue spec = spec_of_kind(inventory, kind);
  for (const DraDevice& device : dra_devices_of(inventory)) {
    if (device.is_placement()) continue;
    for (const std::string& name : {device.uuid, device.index}) {
      spec["devices"].push_back(
          {{"name", name}, {"containerEdits", device_edits(inventory, device)}});
    }
  }
  std::ranges::replace(kind, '/', '-');
  return save_spec(fmt::format("{}/{}.json", inventory.config.cdi_folder, kind), std::move(spec));
}

// A runtime applies a container's devices in order, and the last value of a variable wins. So the
// device for kEveryRequest, which has the sizes of the whole claim, comes last.
Result<std::vector<PreparedDevice>> write_claim_spec(const NodeInventory& inventory,
                                                     const std::string& uid,
                                                     const AllocatedClaim& claim) {
  const std::vector<DraDevice> known = dra_devices_of(inventory);
  JsonValue spec = spec_of_kind(inventory, kClaimKind);
  add_cdi_variables(feature_variables(inventory.config), spec["containerEdits"]);
  std::vector<PreparedDevice> prepared;
  const auto add = [&](std::string_view request, std::string device, JsonValue edits,
                       ContainerEdits extra) {
    const std::string name = fmt::format("{}-{}", uid, prepared.size());
    add_sizes_of_request(inventory, claim, request, known, extra);
    add_cdi_variables(extra.variables, edits);
    for (const ContainerEdits::Mount& mount : extra.mounts) add_cdi_mount(mount, edits);
    if (edits.is_null()) return;
    spec["devices"].push_back({{"name", name}, {"containerEdits", std::move(edits)}});
    prepared.push_back({std::string(request), inventory.config.node_name, std::move(device),
                        fmt::format("{}={}", kClaimKind, name)});
  };
  std::set<std::string> requests;
  for (const auto& [request, amount] : claim.devices) {
    const auto device = std::ranges::find(known, amount.uuid, &DraDevice::uuid);
    if (device == known.end()) return failed("this node has no GPU {}", amount.uuid);
    if (device->is_placement() && device->instance == nullptr) {
      return failed("there is no MIG instance at {}", amount.uuid);
    }
    ContainerEdits extra;
    if (is_partial_gpu(amount, inventory)) {
      // Each share has its own variable, so that a container with several claims sees them all.
      std::string name = fmt::format("KERF_SHARE_{}_{}", uid, prepared.size());
      std::erase(name, '-');
      extra.variables[name] =
          fmt::format("{},{},{}", amount.uuid, amount.milli.count(), amount.mebibytes);
      KERF_TRY(add_limit(inventory, HeldShare::of_claim(uid, claim, prepared.size()), extra));
    }
    add(request, device->name, device_edits(inventory, *device), std::move(extra));
    requests.insert(request);
  }
  if (requests.size() > 1) add(kEveryRequest, prepared.back().name, nullptr, {});
  KERF_TRY(save_spec(claim_spec_path(inventory.config, uid), std::move(spec)));
  return prepared;
}

Result<> remove_claim_spec(const AgentConfig& config, const std::string& uid) {
  const std::string path = claim_spec_path(config, uid);
  std::error_code error;
  if (path_exists(path)) std::filesystem::remove(path, error);
  return error ? failed("{}: cannot remove: {}.", path, error.message()) : Result<>();
}

std::string claim_spec_path(const AgentConfig& config, const std::string& uid) {
  return fmt::format("{}/gpu.kerf.dev-claim_{}.json", config.cdi_folder, uid);
}

}  // namespace kerf
