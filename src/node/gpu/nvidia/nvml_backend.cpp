#include "node/gpu/nvidia/nvml_backend.h"

#include <algorithm>
#include <array>
#include <span>

#include "node/gpu/nvidia/discovery.h"
#include "node/gpu/nvidia/nvml_library.h"

namespace kerf {
namespace {

using nvml::Status;

constexpr unsigned kMaxProcesses = 4096;  // The size of the buffers for NVML's lists of processes.

// One session with NVML, from its initialisation to its shutdown.
class NvmlBackend final : public GpuBackend {
 public:
  static Result<std::unique_ptr<GpuBackend>> open(const nvml::Api& api);
  ~NvmlBackend() override;

  const Discovery& discovery() const override { return discovery_; }
  std::vector<FaultEvent> take_fault_events() override;
  std::optional<std::string> probe(const std::string& uuid) const override;
  bool awaits_reset(const std::string& uuid) const override;
  GpuReadings readings(const std::string& uuid) const override;
  Bytes free_memory(const std::string& uuid) const override;
  std::optional<std::vector<GpuProcess>> processes(Millis since) const override;
  std::map<unsigned, Bytes> memory_by_process(const std::string& uuid) const override;
  bool can_limit_memory(const std::string& uuid, const std::string& cgroup) const override;
  Result<> limit_memory(const std::string& uuid, const std::string& cgroup,
                        Bytes limit) const override;

 private:
  explicit NvmlBackend(nvml::Api api) : api_(std::move(api)) {}

  nvml::Api api_;
  nvml::EventSet events_ = nullptr;
  HandlesByUuid handles_;
  Discovery discovery_;
};

Result<std::unique_ptr<GpuBackend>> NvmlBackend::open(const nvml::Api& api) {
  if (const Status status = api.nvmlInit_v2(); status != Status::kSuccess) {
    return failed(
        "the NVIDIA driver's library is there, but does not start: {}. Does nvidia-smi work?",
        api.nvmlErrorString(status));
  }
  std::unique_ptr<NvmlBackend> session(new NvmlBackend(api));
  session->discovery_ = KERF_TRY(discover_gpus(api, session->handles_));
  if (api.nvmlEventSetCreate(&session->events_) == Status::kSuccess) {
    // A card that is too old for events refuses this. probe() still covers it.
    for (const auto& [uuid, handle] : session->handles_) {
      api.nvmlDeviceRegisterEvents(handle, nvml::kXidEvent, session->events_);
    }
  }
  return session;
}

NvmlBackend::~NvmlBackend() {
  if (events_ != nullptr) api_.nvmlEventSetFree(events_);
  api_.nvmlShutdown();
}

std::vector<FaultEvent> NvmlBackend::take_fault_events() {
  constexpr int kMaxEventsPerCall = 1000;  // A storm of events must not stall the main loop.
  std::vector<FaultEvent> xids;
  for (int i = 0; i < kMaxEventsPerCall && events_ != nullptr; ++i) {
    nvml::Event event{};
    if (api_.nvmlEventSetWait_v2(events_, &event, 0) != Status::kSuccess) break;
    for (const Device& gpu : discovery_.gpus) {
      if (event.type != nvml::kXidEvent || handles_.at(gpu.uuid) != event.device) continue;
      const std::size_t before = xids.size();
      for (const MigInstance& instance : gpu.mig_instances) {
        if (instance.gpu_instance == event.gpu_instance) {
          xids.push_back(xid_event(instance.uuid, event.data));
        }
      }
      if (xids.size() == before) xids.push_back(xid_event(gpu.uuid, event.data));
    }
  }
  return xids;
}

std::optional<std::string> NvmlBackend::probe(const std::string& uuid) const {
  const auto handle = handles_.find(uuid);
  if (handle == handles_.end()) return "the driver cannot find it";
  nvml::Memory memory{};
  unsigned milliwatts = 0;
  for (const Status status : {api_.nvmlDeviceGetMemoryInfo(handle->second, &memory),
                              api_.nvmlDeviceGetPowerUsage(handle->second, &milliwatts)}) {
    if (status == Status::kGpuIsLost || status == Status::kResetRequired ||
        status == Status::kGpuNotFound || status == Status::kIrqIssue ||
        status == Status::kInsufficientPower) {
      return api_.nvmlErrorString(status);
    }
  }
  return std::nullopt;
}

bool NvmlBackend::awaits_reset(const std::string& uuid) const {
  const auto handle = handles_.find(uuid);
  if (handle == handles_.end()) return false;
  nvml::FieldValue action{.field = nvml::kRecoveryActionField};
  if (api_.nvmlDeviceGetFieldValues(handle->second, 1, &action) == Status::kSuccess &&
      action.status == Status::kSuccess && action.value[0] != 0) {
    return true;
  }
  // Older drivers say only whether repairs of the memory are pending or have failed.
  std::array<unsigned, 4> rows{};
  api_.nvmlDeviceGetRemappedRows(handle->second, rows.data(), &rows[1], &rows[2], &rows[3]);
  return rows[2] != 0 || rows[3] != 0;
}

std::optional<std::vector<GpuProcess>> NvmlBackend::processes(Millis since) const {
  std::vector<GpuProcess> all;
  for (const Device& gpu : discovery_.gpus) {
    const auto handle = handles_.find(gpu.uuid);
    if (handle == handles_.end() || gpu.mig_enabled) continue;
    std::vector<nvml::ProcessInfo> running(kMaxProcesses);
    unsigned count = kMaxProcesses;
    if (api_.nvmlDeviceGetComputeRunningProcesses_v3(handle->second, &count, running.data()) !=
        Status::kSuccess) {
      return std::nullopt;
    }
    running.resize(count);
    if (running.empty()) continue;
    std::vector<nvml::ProcessSample> samples(kMaxProcesses);
    count = kMaxProcesses;
    const Status status = api_.nvmlDeviceGetProcessUtilization(
        handle->second, samples.data(), &count, static_cast<std::uint64_t>(1000 * since.count()));
    // NVML keeps no sample of an idle process, and returns kNotFound if all were idle.
    if (status != Status::kSuccess && status != Status::kNotFound) return std::nullopt;
    samples.resize(status == Status::kSuccess ? count : 0);
    for (const nvml::ProcessInfo& process : running) {
      std::int64_t sum = 0;
      std::int64_t seen = 0;
      for (const nvml::ProcessSample& sample : samples) {
        sum += sample.pid == process.pid ? std::min(sample.busy_percent, 100U) : 0;
        seen += sample.pid == process.pid ? 1 : 0;
      }
      const auto memory =
          std::min(process.used_memory, static_cast<std::uint64_t>(gpu.memory.count()));
      all.push_back({process.pid, MilliGpu(10 * sum / std::max<std::int64_t>(seen, 1)),
                     Bytes(static_cast<std::int64_t>(memory))});
    }
  }
  return all;
}

std::map<unsigned, Bytes> NvmlBackend::memory_by_process(const std::string& uuid) const {
  std::map<unsigned, Bytes> all;
  const auto handle = handles_.find(uuid);
  if (handle == handles_.end()) return all;
  std::vector<nvml::ProcessInfo> running(kMaxProcesses);
  for (const auto list :
       {api_.nvmlDeviceGetComputeRunningProcesses_v3, api_.nvmlDeviceGetGraphicsRunningProcesses_v3,
        api_.nvmlDeviceGetMPSComputeRunningProcesses_v3}) {
    unsigned count = kMaxProcesses;
    if (list(handle->second, &count, running.data()) != Status::kSuccess) continue;
    for (const nvml::ProcessInfo& one : std::span(running).first(count)) {
      // A process that is in two lists shows all of its memory in each. An unknown amount is all
      // ones, which becomes negative here and so counts as zero.
      all[one.pid] = std::max(all[one.pid], Bytes(static_cast<std::int64_t>(one.used_memory)));
    }
  }
  return all;
}

bool NvmlBackend::can_limit_memory(const std::string& uuid, const std::string& cgroup) const {
  const auto handle = handles_.find(uuid);
  if (handle == handles_.end()) return false;
  nvml::MemoryLimitsAndUse answer{{cgroup.c_str()}};
  const Status status = api_.nvmlDeviceGetMemoryLimits_v1(handle->second, &answer);
  return status == Status::kSuccess || status == Status::kNotFound;
}

Result<> NvmlBackend::limit_memory(const std::string& uuid, const std::string& cgroup,
                                   Bytes limit) const {
  const auto handle = handles_.find(uuid);
  if (handle == handles_.end()) return failed("the driver cannot find {}", uuid);
  // The soft limit stays 0, because it would be added to the cgroup's ancestors and remain there
  // after the container has gone.
  nvml::MemoryLimits limits{cgroup.c_str(), 0, static_cast<std::uint64_t>(limit.count())};
  const Status status = api_.nvmlDeviceSetMemoryLimits_v1(handle->second, &limits);
  return status == Status::kSuccess ? Result<>()
                                    : failed("{}: {}", cgroup, api_.nvmlErrorString(status));
}

Bytes NvmlBackend::free_memory(const std::string& uuid) const {
  const auto handle = handles_.find(uuid);
  nvml::Memory memory{};
  if (handle == handles_.end() ||
      api_.nvmlDeviceGetMemoryInfo(handle->second, &memory) != Status::kSuccess) {
    return {};
  }
  return Bytes(static_cast<std::int64_t>(memory.free));
}

GpuReadings NvmlBackend::readings(const std::string& uuid) const {
  const auto entry = handles_.find(uuid);
  if (entry == handles_.end()) return {};
  const nvml::Handle handle = entry->second;
  GpuReadings readings;
  if (nvml::Utilization busy{};
      api_.nvmlDeviceGetUtilizationRates(handle, &busy) == Status::kSuccess) {
    readings.busy_ratio = busy.gpu / 100.0;
  }
  if (nvml::Memory memory{}; api_.nvmlDeviceGetMemoryInfo(handle, &memory) == Status::kSuccess) {
    readings.memory_used_bytes = static_cast<double>(memory.used);
  }
  unsigned value = 0;
  if (api_.nvmlDeviceGetTemperature(handle, 0, &value) == Status::kSuccess) {
    readings.celsius = value;
  }
  if (api_.nvmlDeviceGetPowerUsage(handle, &value) == Status::kSuccess) {
    readings.watts = value / 1000.0;
  }
  return readings;
}

}  // namespace

Result<std::unique_ptr<GpuBackend>> open_nvml_backend(const std::string& driver_root) {
  return load_nvml(driver_root).and_then(NvmlBackend::open);
}

Result<std::unique_ptr<GpuBackend>> open_emulated_nvml_backend(const std::string& gpu_file) {
  return load_emulated_nvml(gpu_file).and_then(NvmlBackend::open);
}

FaultEvent xid_event(std::string uuid, std::uint64_t xid) {
  constexpr std::array<std::uint64_t, 6> kApplicationFaults = {13, 31, 43, 45, 68, 109};
  return {.uuid = std::move(uuid),
          .code = xid,
          .name = fmt::format("Xid {}", xid),
          .is_application_fault = std::ranges::count(kApplicationFaults, xid) > 0};
}

}  // namespace kerf
