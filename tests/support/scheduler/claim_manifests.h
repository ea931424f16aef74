#pragma once

#include <string>
#include <vector>

namespace kerf::test {

// Manifests of DRA. Arguments that are not names are the insides of YAML maps or lists.

// The slice of GpuNode(node, gpus, "", model). Two neighbouring GPUs have one `numaNode`.
std::string GpuSlice(const std::string& node, int gpus, const std::string& model = "T4",
                     const std::string& driver = "gpu.kerf.dev");
std::string ASlice(const std::string& pool, const std::string& driver, const std::string& where,
                   const std::string& devices, const std::string& pool_fields = "");
// Of all the driver's devices.
std::string AClass(const std::string& name, const std::string& driver);

std::string AClaim(const std::string& name, const std::string& requests,
                   const std::string& constraints = "", const std::string& status = "");
std::string Exactly(const std::string& device_class, const std::string& more = "",
                    const std::string& name = "r");
std::string Selecting(const std::string& expression);
// The status of a claim that has these devices of a node's pool.
std::string AllocatedOn(const std::string& node, const std::vector<std::string>& devices,
                        const std::string& user);

}  // namespace kerf::test
