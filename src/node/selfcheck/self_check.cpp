#include "node/selfcheck/self_check.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <future>

#include <fmt/format.h>

#include "base/clock.h"
#include "base/text.h"
#include "node/enforcement/limit_folder.h"
#include "node/selfcheck/context_sizes.h"
#include "node/selfcheck/device_checks.h"
#include "node/selfcheck/probe_runner.h"

namespace kerf {
namespace {

using Verdict = Finding::Verdict;

constexpr std::int64_t kProbeChunkMib = 64;  // The size of kerf-probe's allocations.
constexpr int kRoomMib = 1024;  // What each test share has left once its context is charged.

// Returns the number at `position` in the report's line of that name, or -1 if there is none.
double number_in(const ProbeRunner::Report& report, const std::string& line, std::size_t position) {
  const auto words = report.find(line);
  return words != report.end() && position < words->second.size()
             ? std::strtod(words->second[position].c_str(), nullptr)
             : -1;
}

// The checks that run kerf-probe.
class MachineCheck {
 public:
  MachineCheck(const NodeInventory& inventory, const Device& gpu, std::vector<Finding>& findings)
      : inventory_(&inventory),
        gpu_(&gpu),
        findings_(&findings),
        share_mib_(whole_mebibytes(inventory.context_charge(gpu)) + kRoomMib) {}

  Result<> run(Millis duration) {
    const GpuGrant all{gpu_->uuid, kWholeGpu, whole_mebibytes(gpu_->memory)};
    const ProbeRunner whole = KERF_TRY(ProbeRunner::make(*inventory_, "whole", all));
    const ProbeRunner small =
        KERF_TRY(ProbeRunner::make(*inventory_, "small", {gpu_->uuid, MilliGpu(250), share_mib_}));
    const ProbeRunner large =
        KERF_TRY(ProbeRunner::make(*inventory_, "large", {gpu_->uuid, MilliGpu(750), share_mib_}));
    KERF_TRY(check_allocation(whole));
    KERF_TRY(check_memory(small));
    KERF_TRY(check_processes(small));
    if (duration == Millis()) {
      findings_->push_back({"time", Verdict::kNotTried, "left out"});
      return {};
    }
    KERF_TRY(check_time(whole, small, large, duration));
    return check_charges(whole, duration);
  }

 private:
  void add_finding(std::string subject, bool has_passed, std::string detail) const {
    findings_->push_back(
        {std::move(subject), has_passed ? Verdict::kPassed : Verdict::kFailed, std::move(detail)});
  }

  Result<> check_allocation(const ProbeRunner& whole) {
    const Millis start = steady_now();
    ProbeRunner::Report report = KERF_TRY(whole.run("info"));
    start_up_ = steady_now() - start;
    const std::string seen = report["info"].empty() ? "nothing" : report["info"].front();
    add_finding("allocation", seen == gpu_->uuid,
                fmt::format("a tenant of GPU {} gets {}", gpu_->index, seen));
    // Shares must not divide more memory than CUDA has, or a container could run out of memory
    // within its share.
    const std::int64_t usable = whole_mebibytes(gpu_->usable_memory());
    add_finding(
        "reserved memory", static_cast<double>(usable) <= number_in(report, "info", 2) + 2,
        fmt::format("the driver keeps {} MiB, shares divide {}, and CUDA has {}",
                    whole_mebibytes(gpu_->reserved_memory), usable, number_in(report, "info", 2)));
    return {};
  }

  Result<> check_memory(const ProbeRunner& runner) const {
    const auto share = static_cast<double>(share_mib_);
    ProbeRunner::Report report = KERF_TRY(runner.run(fmt::format("info fill {}", 2 * share_mib_)));
    add_finding("reported size",
                number_in(report, "info", 2) == share && number_in(report, "info", 3) == share,
                fmt::format("of a share of {} MiB, CUDA says {} and NVML {}", share,
                            number_in(report, "info", 2), number_in(report, "info", 3)));
    report.erase("info");
    for (const auto& [kind, words] : report) {
      const double got = number_in(report, kind, 0);
      const double status = number_in(report, kind, 1);
      // CUDA's status 801 means "not supported", and 2 means "out of memory".
      if (got == 0 && status == 801) {
        findings_->push_back({kind + " memory", Verdict::kNotTried, "this GPU or driver has none"});
      } else {
        add_finding(
            kind + " memory",
            status == 2 && got <= kRoomMib && got >= kRoomMib - (2 * kProbeChunkMib),
            fmt::format("{} of {} MiB, and then {}", got, kRoomMib,
                        status == 2 ? "out of memory" : fmt::format("CUDA's status {}", status)));
      }
    }
    return {};
  }

  Result<> check_processes(const ProbeRunner& runner) const {
    constexpr int kTaken = 512;
    auto holder = std::async(std::launch::async, [&] {
      return runner.run(fmt::format("take {} sleep 999999", kTaken),
                        Millis(1000) + (start_up_ * 6));
    });
    double least = kRoomMib;
    // Let the first process allocate before the second starts, so that the two do not race for the
    // memory.
    holder.wait_for(std::chrono::milliseconds(300 + (2 * start_up_.count())));
    while (least > kRoomMib - kTaken &&
           holder.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
      least = number_in(KERF_TRY(runner.run("info")), "info", 1);
    }
    add_finding("two processes", least <= kRoomMib - kTaken,
                fmt::format("while one has {} MiB, the other has {} free", kTaken, least));
    holder.wait();
    const double after = number_in(KERF_TRY(runner.run("info")), "info", 1);
    add_finding("killed process", after == kRoomMib,
                fmt::format("{} of {} MiB are free again", after, kRoomMib));
    return {};
  }

  Result<> check_time(const ProbeRunner& whole, const ProbeRunner& small, const ProbeRunner& large,
                      Millis duration) const {
    const std::string work = fmt::format("work {} 200000", duration.count());
    const double full = number_in(KERF_TRY(whole.run(work)), "work", 0);
    const double alone = 100 * number_in(KERF_TRY(small.run(work)), "work", 0) / full;
    add_finding("time alone", inventory_->config.borrow_time ? alone > 90 : alone < 40,
                fmt::format("a share of 250 gets {:.1f}% of the GPU", alone));
    auto other = std::async(std::launch::async, [&] { return large.run(work); });
    const double less = 100 * number_in(KERF_TRY(small.run(work)), "work", 0) / full;
    const double more = 100 * number_in(KERF_TRY(other.get()), "work", 0) / full;
    add_finding("time shared", std::abs((100 * less / (less + more)) - 25) <= 5,
                fmt::format("shares of 250 and 750 get {:.1f}% and {:.1f}%", less, more));
    const double without_library = number_in(KERF_TRY(whole.run("launch 200000")), "launch", 0);
    const double with_library = number_in(KERF_TRY(small.run("launch 200000")), "launch", 0);
    add_finding("launches", with_library < without_library + std::max(100.0, without_library / 10),
                fmt::format("{:.0f} ns each, and {:.0f} without the library", with_library,
                            without_library));
    return {};
  }

  // Checks that the library charges GPU time accurately. A share that may not borrow is throttled
  // until the library has charged it exactly its part of the time. The time that it really used
  // follows from how much work it got done, compared with an unlimited process that keeps the GPU
  // busy with the same kernels.
  Result<> check_charges(const ProbeRunner& whole, Millis duration) const {
    constexpr int kPercent = 10;
    NodeInventory strict = *inventory_;
    strict.config.borrow_time = false;
    const ProbeRunner held = KERF_TRY(
        ProbeRunner::make(strict, "strict", {gpu_->uuid, MilliGpu(10) * kPercent, share_mib_}));
    const auto rate = [duration](const ProbeRunner& runner, const std::string& step) {
      // The first step uses up the credit that an idle share has.
      const std::string steps =
          fmt::format("{0} {1} 200000 {0} {2} 200000", step,
                      std::min(duration, Millis(2000)).count(), duration.count());
      return runner.run(steps).map([&](const auto& report) { return number_in(report, step, 0); });
    };
    const double one_stream = KERF_TRY(rate(whole, "work"));
    const double four_streams = KERF_TRY(rate(whole, "overlap"));
    for (const auto& [subject, step, full] : {std::tuple("charge, steady", "work", one_stream),
                                              {"charge, with waits", "pause", one_stream},
                                              {"charge, four streams", "overlap", four_streams}}) {
      const double used = 100 * KERF_TRY(rate(held, step)) / full;
      add_finding(
          subject, std::abs(used - kPercent) <= kPercent / 4.0,
          fmt::format("charged {}% of the GPU's time, and really used {:.1f}%", kPercent, used));
    }
    return {};
  }

  const NodeInventory* inventory_;
  const Device* gpu_;
  std::vector<Finding>* findings_;
  std::int64_t share_mib_;
  Millis start_up_;
};

Finding check_driver_files(const NodeInventory& inventory, const Device& gpu) {
  const auto own = inventory.nodes.by_uuid.find(gpu.uuid);
  const std::size_t nodes = own != inventory.nodes.by_uuid.end() ? own->second.size() : 0;
  const auto is_cuda = [](const DriverLibrary& one) { return one.links.contains("libcuda.so.1"); };
  std::string problem = inventory.missing_node;
  if (nodes == 0) problem = "the GPU has no device node";
  if (std::ranges::none_of(inventory.files.libraries, is_cuda)) {
    problem = fmt::format("there is no libcuda.so.{} below {}", inventory.discovery.driver_version,
                          inventory.config.driver_root);
  }
  if (!problem.empty()) return {"driver files", Verdict::kFailed, problem};
  return {"driver files", Verdict::kPassed,
          fmt::format(
              "{} and {} for a container, with {}",
              count_of(nodes + inventory.nodes.control.size(), "device node"),
              count_of(inventory.files.libraries.size() + inventory.files.others.size(), "file"),
              inventory.cdi_hook.empty() ? "no CDI hooks" : inventory.cdi_hook)};
}

// Measures a context and stores its size in `inventory`, so that the later checks charge what the
// agent would.
Finding check_context(NodeInventory& inventory, const Device& gpu, const GpuBackend& backend) {
  const Result<Bytes> size = measure_context(inventory, gpu, backend);
  if (!size) return {"context", Verdict::kFailed, "not measured: " + size.error().message};
  inventory.context_sizes[gpu.product] = *size;
  const Bytes charge = inventory.context_charge(gpu);
  return {"context", *size <= charge ? Verdict::kPassed : Verdict::kFailed,
          fmt::format("one takes {} MiB, and each process is charged {}", whole_mebibytes(*size),
                      whole_mebibytes(charge))};
}

}  // namespace

Result<> check_machine(NodeInventory inventory, const GpuBackend& backend, int gpu_index,
                       Millis duration, std::vector<Finding>& findings) {
  const std::vector<Device>& gpus = inventory.discovery.gpus;
  const auto gpu = std::ranges::find(gpus, gpu_index, &Device::index);
  if (gpu == gpus.end() ||
      (!gpu->mig_enabled &&
       std::ranges::count(inventory.plan.shareable, gpu->uuid, &PluginDevice::uuid) == 0)) {
    return bad_input("GPU {} is not there, or is not offered for shares. See kerf-agent inspect.",
                     gpu_index);
  }
  const bool is_sound = inventory.faults.empty() && inventory.discovery.problems.empty();
  findings.push_back(
      {"discovery", is_sound ? Verdict::kPassed : Verdict::kFailed,
       fmt::format("{}, {} faulty, with the {}driver {}; trying {}", count_of(gpus.size(), "GPU"),
                   inventory.faults.size(), inventory.config.emulate.empty() ? "" : "emulated ",
                   inventory.discovery.driver_version, gpu->product)});
  if (gpu->amd) std::ranges::move(check_amd_gpu(inventory, *gpu), std::back_inserter(findings));
  if (gpu->amd || gpu->mig_enabled) return {};  // Neither runs the limiter library.
  for (const auto& [mode, offered] :
       {std::pair("driver's limits", check_driver_limits(inventory.config, &backend)),
        {"MPS", check_mps(inventory.config)}}) {
    findings.push_back(
        {mode, Verdict::kNotTried,
         offered ? "offered; try it with kerf-probe in a pod" : offered.error().message});
  }
  std::error_code error;
  std::string folder = std::filesystem::temp_directory_path(error) / "kerf-check-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return failed("cannot make a folder like {}", folder);
  inventory.config.limit_folder = folder;
  inventory.enforcement = {EnforcementMode::kLibrary, true};
  if (inventory.config.emulate.empty()) {
    findings.push_back(check_driver_files(inventory, *gpu));
    findings.push_back(check_context(inventory, *gpu, backend));
  }
  Result<> outcome = MachineCheck(inventory, *gpu, findings).run(duration);
  std::filesystem::remove_all(folder, error);
  return outcome;
}

}  // namespace kerf
