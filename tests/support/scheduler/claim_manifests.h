#pragma once

#include <string>
#include <vector>

namespace kerf::test {

// Builds the manifests of DRA objects. Arguments that are not names are the contents of YAML maps
// or lists, without the brackets.

// The ResourceSlice for GpuNode(node, gpus, "", model). Each pair of neighbouring GPUs shares a
// `numaNode`.
std::string GpuSlice(const std::string& node, int gpus, const std::string& model = "T4",
                     const std::string& driver = "gpu.kerf.dev");
std::string ASlice(const std::string& pool, const std::string& driver, const std::string& where,
                   const std::string& devices, const std::string& pool_fields = "");
// A DeviceClass that selects all devices of the driver.
std::string AClass(const std::string& name, const std::string& driver);

std::string AClaim(const std::string& name, const std::string& requests,
                   const std::string& constraints = "", const std::string& status = "");
std::string Exactly(const std::string& device_class, const std::string& more = "",
                    const std::string& name = "r");
std::string Selecting(const std::string& expression);
// The status of a claim that is allocated these devices of the node's pool, and is reserved for
// `user`.
std::string AllocatedOn(const std::string& node, const std::vector<std::string>& devices,
                        const std::string& user);

}  // namespace kerf::test
