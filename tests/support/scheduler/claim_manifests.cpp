#include "support/scheduler/claim_manifests.h"

#include <fmt/format.h>

#include "base/json_output.h"
#include "base/text.h"

namespace kerf::test {
namespace {

std::string DraObject(const std::string& kind, const std::string& name, const std::string& spec) {
  return fmt::format(
      "apiVersion: resource.k8s.io/v1\nkind: {}\nmetadata: {{name: {}}}\nspec: {{{}}}", kind, name,
      spec);
}

}  // namespace

std::string GpuSlice(const std::string& node, int gpus, const std::string& model,
                     const std::string& driver) {
  const std::vector<std::string> models = split_list(model, '|');
  std::vector<std::string> devices(static_cast<std::size_t>(gpus));
  for (std::size_t i = 0; i < devices.size(); ++i) {
    devices[i] = fmt::format(
        "{{name: g{1}, allowMultipleAllocations: {4}, attributes: {{type: {{string: gpu}}, uuid: "
        "{{string: {0}-{1}}}, "
        "productName: {{string: {2}}}, numaNode: {{int: {3}}}, heldByPlugin: {{bool: true}}}}, "
        "capacity: {{memory: {{value: 16000Mi}}, milli: {{value: 1000}}}}}}",
        node, i, models[i % models.size()], i / 2, driver == "gpu.kerf.dev");
  }
  return ASlice(node, driver, "nodeName: " + node, fmt::format("{}", fmt::join(devices, ", ")));
}

std::string ASlice(const std::string& pool, const std::string& driver, const std::string& where,
                   const std::string& devices, const std::string& pool_fields) {
  return DraObject("ResourceSlice", pool + '-' + driver,
                   fmt::format("driver: {}, {}, pool: {{name: {}, {}}}, devices: [{}]", driver,
                               where, pool, pool_fields, devices));
}

std::string AClass(const std::string& name, const std::string& driver) {
  return DraObject("DeviceClass", name, Selecting(fmt::format("device.driver == '{}'", driver)));
}

std::string AClaim(const std::string& name, const std::string& requests,
                   const std::string& constraints, const std::string& status) {
  return DraObject(
             "ResourceClaim", name,
             fmt::format("devices: {{requests: [{}], constraints: [{}]}}", requests, constraints)) +
         fmt::format("\nstatus: {{{}}}", status);
}

std::string Exactly(const std::string& device_class, const std::string& more,
                    const std::string& name) {
  return fmt::format("{{name: {}, exactly: {{deviceClassName: {}, {}}}}}, ", name, device_class,
                     more);
}

std::string Selecting(const std::string& expression) {
  return fmt::format("selectors: [{{cel: {{expression: {}}}}}], ", to_json_text(expression));
}

std::string AllocatedOn(const std::string& node, const std::vector<std::string>& devices,
                        const std::string& user) {
  std::string results;
  for (const std::string& device : devices) {
    results +=
        fmt::format("{{request: r, driver: gpu.kerf.dev, pool: {}, device: {}}}, ", node, device);
  }
  return fmt::format(
      "reservedFor: [{{resource: pods, uid: {}}}], allocation: {{devices: {{results: [{}]}}, "
      "nodeSelector: "
      "{{nodeSelectorTerms: [{{matchFields: [{{key: metadata.name, operator: In, values: "
      "[{}]}}]}}]}}}}",
      user, results, node);
}

}  // namespace kerf::test
