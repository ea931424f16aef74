#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "model/load.h"
#include "node/gpu/device.h"

namespace kerf {

// An error that the driver reported on a device.
struct FaultEvent {
  std::string uuid;        // The MIG instance if the error is confined to one, otherwise the GPU.
  std::uint64_t code = 0;  // The vendor's number for the error, such as an NVIDIA Xid.
  std::string name;        // The error as the vendor's documentation names it, such as "Xid 79".
  // Whether the error usually comes from a bug in a program, and leaves the device sound.
  bool is_application_fault = false;
};

// A GPU's sensors and load at one moment. A value is absent if the card does not report it.
struct GpuReadings {
  std::optional<double> busy_ratio;
  std::optional<double> memory_used_bytes;
  std::optional<double> celsius;
  std::optional<double> watts;
};

// Changes the MIG layout of GPUs. The result of a change shows only in a new GpuBackend.
class MigDriver {
 public:
  MigDriver() = default;
  MigDriver(const MigDriver&) = delete;
  MigDriver& operator=(const MigDriver&) = delete;
  virtual ~MigDriver() = default;

  // Fails, and leaves no change pending, if the GPU is in use or would need a reset.
  virtual Result<> set_mode(const std::string& gpu, bool is_on) = 0;
  // Creates a GPU instance, and one compute instance that fills it. A failure may leave the first.
  virtual Result<> create(const PlacementId& placement) = 0;
  // Destroys a GPU instance and its compute instances. It fails while a process uses them.
  virtual Result<> destroy(const std::string& gpu, unsigned gpu_instance) = 0;
};

// The agent's interface to a GPU vendor's driver. Each vendor has one implementation in a folder
// below this one, and open_gpu_backend() in node/inventory/open_backend.h picks among them.
//
// An object is one session with the driver, which ends when the object is destroyed. A GPU that
// returns, or a change of MIG instances, shows only in a new session. Any call may block for as
// long as the driver hangs, so the threads that answer the kubelet never use a backend.
class GpuBackend {
 public:
  GpuBackend() = default;
  GpuBackend(const GpuBackend&) = delete;
  GpuBackend& operator=(const GpuBackend&) = delete;
  virtual ~GpuBackend() = default;

  // The GPUs that were found when the session began.
  virtual const Discovery& discovery() const = 0;

  // Returns the errors reported since the last call, without waiting for one.
  virtual std::vector<FaultEvent> take_fault_events() = 0;

  // Queries the GPU, and returns what is wrong with it if it does not respond.
  virtual std::optional<std::string> probe(const std::string& uuid) const = 0;

  // Whether the driver says that the GPU should be reset or replaced before further use.
  virtual bool awaits_reset(const std::string& uuid) const = 0;

  virtual GpuReadings readings(const std::string& uuid) const = 0;

  // Returns zero if the driver cannot tell.
  virtual Bytes free_memory(const std::string& uuid) const = 0;

  // The compute processes on all GPUs that are not split by MIG, each with its mean load since the
  // wall-clock time `since`. Absent if any of those GPUs cannot report them.
  virtual std::optional<std::vector<GpuProcess>> processes(Millis since) const = 0;

  // The memory that each compute, graphics or MPS process has on the GPU, by PID. Empty if the
  // driver cannot tell.
  virtual std::map<unsigned, Bytes> memory_by_process(const std::string& uuid) const = 0;

  // Whether the driver can limit how much of this GPU's memory a cgroup uses. `cgroup` is the
  // folder of any cgroup, and is only queried.
  virtual bool can_limit_memory(const std::string& uuid, const std::string& cgroup) const = 0;

  // Sets a hard limit on this GPU's memory for the cgroup whose folder is `cgroup`.
  virtual Result<> limit_memory(const std::string& uuid, const std::string& cgroup,
                                Bytes limit) const = 0;

  // Null if the vendor's GPUs have no MIG.
  virtual MigDriver* mig_driver() { return nullptr; }
};

}  // namespace kerf
