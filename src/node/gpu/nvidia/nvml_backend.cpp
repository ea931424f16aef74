#include "node/gpu/nvidia/nvml_backend.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

#include "node/gpu/nvidia/discovery.h"
#include "node/gpu/nvidia/nvml_library.h"
#include "node/gpu/nvidia/nvml_mig.h"

namespace kerf {
namespace {

using nvml::Status;

constexpr unsigned kMaxProcesses = 4096;  // The size of the buffers for NVML's lists of processes.

// One session with NVML, from its initialisation to its shutdown.
class NvmlBackend final : public GpuBackend, public MigDriver {
 public:
  static Result<std::unique_ptr<GpuBackend>> open(const nvml::Api& api) {
    if (const Status status = api.nvmlInit_v2(); !ok(status)) {
      return failed(
          "the NVIDIA driver's library is there, but does not start: {}. Does nvidia-smi work?",
          api.nvmlErrorString(status));
    }
    std::unique_ptr<NvmlBackend> session(new NvmlBackend(api));
    session->discovery_ = KERF_TRY(discover_gpus(api, session->handles_));
    if (ok(api.nvmlEventSetCreate(&session->events_))) {
      // A card that is too old for events refuses this. probe() still covers it.
      for (const auto& [uuid, handle] : session->handles_) {
        api.nvmlDeviceRegisterEvents(handle, nvml::kXidEvent, session->events_);
      }
    }
    return session;
  }

  ~NvmlBackend() override {
    stop_listening();
    api_.nvmlShutdown();
  }

  const Discovery& discovery() const override { return discovery_; }

  std::vector<FaultEvent> take_fault_events() override {
    constexpr int kMaxEventsPerCall = 1000;  // A storm of events must not stall the main loop.
    std::vector<FaultEvent> xids;
    for (int i = 0; i < kMaxEventsPerCall && events_ != nullptr; ++i) {
      nvml::Event event{};
      if (!ok(api_.nvmlEventSetWait_v2(events_, &event, 0))) break;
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

  std::optional<std::string> probe(const std::string& uuid) const override {
    const nvml::Handle handle = handle_of(uuid);
    if (handle == nullptr) return "the driver cannot find it";
    nvml::Memory memory{};
    unsigned milliwatts = 0;
    for (const Status status : {api_.nvmlDeviceGetMemoryInfo(handle, &memory),
                                api_.nvmlDeviceGetPowerUsage(handle, &milliwatts)}) {
      if (status == Status::kGpuIsLost || status == Status::kResetRequired ||
          status == Status::kGpuNotFound || status == Status::kIrqIssue ||
          status == Status::kInsufficientPower) {
        return api_.nvmlErrorString(status);
      }
    }
    return std::nullopt;
  }

  bool awaits_reset(const std::string& uuid) const override {
    const nvml::Handle handle = handle_of(uuid);
    if (handle == nullptr) return false;
    nvml::FieldValue action{.field = nvml::kRecoveryActionField};
    if (ok(api_.nvmlDeviceGetFieldValues(handle, 1, &action)) && ok(action.status) &&
        action.value[0] != 0) {
      return true;
    }
    // Older drivers say only whether repairs of the memory are pending or have failed.
    std::array<unsigned, 4> rows{};
    api_.nvmlDeviceGetRemappedRows(handle, rows.data(), &rows[1], &rows[2], &rows[3]);
    return rows[2] != 0 || rows[3] != 0;
  }

  std::optional<std::vector<GpuProcess>> processes(Millis since) const override {
    std::vector<GpuProcess> all;
    for (const Device& gpu : discovery_.gpus) {
      const nvml::Handle handle = handle_of(gpu.uuid);
      if (handle == nullptr || gpu.mig_enabled) continue;
      std::vector<nvml::ProcessInfo> running(kMaxProcesses);
      unsigned count = kMaxProcesses;
      if (!ok(api_.nvmlDeviceGetComputeRunningProcesses_v3(handle, &count, running.data()))) {
        return std::nullopt;
      }
      running.resize(count);
      if (running.empty()) continue;
      std::vector<nvml::ProcessSample> samples(kMaxProcesses);
      count = kMaxProcesses;
      const Status status = api_.nvmlDeviceGetProcessUtilization(
          handle, samples.data(), &count, static_cast<std::uint64_t>(1000 * since.count()));
      // NVML keeps no sample of an idle process, and returns kNotFound if all were idle.
      if (!ok(status) && status != Status::kNotFound) return std::nullopt;
      samples.resize(ok(status) ? count : 0);
      for (const nvml::ProcessInfo& process : running) {
        std::int64_t sum = 0;
        std::int64_t seen = 0;
        for (const nvml::ProcessSample& sample : samples) {
          if (sample.pid != process.pid) continue;
          sum += std::min(sample.busy_percent, 100U);
          ++seen;
        }
        const auto memory =
            std::min(process.used_memory, static_cast<std::uint64_t>(gpu.memory.count()));
        all.push_back({process.pid, MilliGpu(10 * sum / std::max<std::int64_t>(seen, 1)),
                       Bytes(static_cast<std::int64_t>(memory))});
      }
    }
    return all;
  }

  std::map<unsigned, Bytes> memory_by_process(const std::string& uuid) const override {
    std::map<unsigned, Bytes> all;
    const nvml::Handle handle = handle_of(uuid);
    if (handle == nullptr) return all;
    std::vector<nvml::ProcessInfo> running(kMaxProcesses);
    for (const auto list : {api_.nvmlDeviceGetComputeRunningProcesses_v3,
                            api_.nvmlDeviceGetGraphicsRunningProcesses_v3,
                            api_.nvmlDeviceGetMPSComputeRunningProcesses_v3}) {
      unsigned count = kMaxProcesses;
      if (!ok(list(handle, &count, running.data()))) continue;
      for (const nvml::ProcessInfo& one : std::span(running).first(count)) {
        // A process that is in two lists shows all of its memory in each. An unknown amount is all
        // ones, which becomes negative here and so counts as zero.
        all[one.pid] = std::max(all[one.pid], Bytes(static_cast<std::int64_t>(one.used_memory)));
      }
    }
    return all;
  }

  bool can_limit_memory(const std::string& uuid, const std::string& cgroup) const override {
    const nvml::Handle handle = handle_of(uuid);
    if (handle == nullptr) return false;
    nvml::MemoryLimitsAndUse answer{{cgroup.c_str()}};
    const Status status = api_.nvmlDeviceGetMemoryLimits_v1(handle, &answer);
    return ok(status) || status == Status::kNotFound;
  }

  Result<> limit_memory(const std::string& uuid, const std::string& cgroup,
                        Bytes limit) const override {
    const nvml::Handle handle = handle_of(uuid);
    if (handle == nullptr) return failed("the driver cannot find {}", uuid);
    // The soft limit stays 0, because it would be added to the cgroup's ancestors and remain there
    // after the container has gone.
    nvml::MemoryLimits limits{cgroup.c_str(), 0, static_cast<std::uint64_t>(limit.count())};
    const Status status = api_.nvmlDeviceSetMemoryLimits_v1(handle, &limits);
    return ok(status) ? Result<>() : failed("{}: {}", cgroup, api_.nvmlErrorString(status));
  }

  Bytes free_memory(const std::string& uuid) const override {
    const nvml::Handle handle = handle_of(uuid);
    nvml::Memory memory{};
    if (handle == nullptr || !ok(api_.nvmlDeviceGetMemoryInfo(handle, &memory))) return {};
    return Bytes(static_cast<std::int64_t>(memory.free));
  }

  GpuReadings readings(const std::string& uuid) const override {
    const nvml::Handle handle = handle_of(uuid);
    if (handle == nullptr) return {};
    GpuReadings readings;
    if (nvml::Utilization busy{}; ok(api_.nvmlDeviceGetUtilizationRates(handle, &busy))) {
      readings.busy_ratio = busy.gpu / 100.0;
    }
    if (nvml::Memory memory{}; ok(api_.nvmlDeviceGetMemoryInfo(handle, &memory))) {
      readings.memory_used_bytes = static_cast<double>(memory.used);
    }
    unsigned value = 0;
    if (ok(api_.nvmlDeviceGetTemperature(handle, 0, &value))) readings.celsius = value;
    if (ok(api_.nvmlDeviceGetPowerUsage(handle, &value))) readings.watts = value / 1000.0;
    return readings;
  }

  MigDriver* mig_driver() override { return this; }

  Result<> set_mode(const std::string& gpu, bool is_on) override {
    stop_listening();  // Any listener to the GPU's events would block the change.
    return KERF_TRY(mig_of(gpu)).set_mode(is_on);
  }

  Result<> create(const PlacementId& placement) override {
    return KERF_TRY(mig_of(placement.gpu)).create(placement.profile, placement.start);
  }

  Result<> destroy(const std::string& gpu, unsigned gpu_instance) override {
    return KERF_TRY(mig_of(gpu)).destroy(gpu_instance);
  }

 private:
  explicit NvmlBackend(nvml::Api api) : api_(std::move(api)) {}

  void stop_listening() {
    if (events_ != nullptr) api_.nvmlEventSetFree(std::exchange(events_, nullptr));
  }

  Result<NvmlMig> mig_of(const std::string& uuid) const {
    const nvml::Handle handle = handle_of(uuid);
    if (handle == nullptr) return failed("the driver cannot find {}", uuid);
    return NvmlMig(api_, handle);
  }

  // Returns null if this session has not found the GPU.
  nvml::Handle handle_of(const std::string& uuid) const {
    const auto found = handles_.find(uuid);
    return found != handles_.end() ? found->second : nullptr;
  }

  nvml::Api api_;
  nvml::EventSet events_ = nullptr;
  HandlesByUuid handles_;
  Discovery discovery_;
};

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
