#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "model/load.h"
#include "node/gpu/nvidia/discovery.h"

namespace kerf {

struct XidEvent {
  std::string uuid;  // Of the MIG instance if the fault is confined to one, else of the GPU.
  std::uint64_t xid = 0;
};

// Each is absent if the card does not report it.
struct GpuReadings {
  std::optional<double> busy_ratio;
  std::optional<double> memory_used_bytes;
  std::optional<double> celsius;
  std::optional<double> watts;
};

// The one door to the NVIDIA driver: NVML from its initialisation to its shutdown. A GPU that
// comes back, and a change of MIG instances, show only in a new session.
class NvmlBackend {
 public:
  static Result<std::unique_ptr<NvmlBackend>> open(const nvml::Api& api);

  NvmlBackend(const NvmlBackend&) = delete;
  NvmlBackend& operator=(const NvmlBackend&) = delete;
  ~NvmlBackend();

  const Discovery& discovery() const { return discovery_; }

  // Those since the last call. It does not wait.
  std::vector<XidEvent> take_xids();

  // What is wrong with a GPU, if it does not answer.
  std::optional<std::string> probe(const std::string& uuid) const;

  // Whether the driver says that the GPU should be reset or replaced before further use.
  bool awaits_reset(const std::string& uuid) const;

  GpuReadings usage(const std::string& uuid) const;
  // Zero if the driver cannot tell.
  Bytes free_memory(const std::string& uuid) const;
  // Of all GPUs that are not split by MIG, since that time of day. Absent if one cannot tell.
  std::optional<std::vector<GpuProcess>> processes(Millis since) const;
  // By process, of every kind of client. Empty if the driver cannot tell.
  std::map<unsigned, Bytes> memory_by_process(const std::string& uuid) const;

  // Whether the driver can hold a cgroup to an amount of the GPU's memory. `cgroup` is any one's
  // folder.
  bool can_limit_memory(const std::string& uuid, const std::string& cgroup) const;
  Result<> limit_memory(const std::string& uuid, const std::string& cgroup, Bytes most) const;

 private:
  explicit NvmlBackend(nvml::Api api) : api_(std::move(api)) {}

  nvml::Api api_;
  nvml::EventSet events_ = nullptr;
  HandlesByUuid handles_;
  Discovery discovery_;
};

}  // namespace kerf
