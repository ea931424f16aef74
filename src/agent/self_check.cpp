#include "agent/self_check.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <future>

#include <fmt/format.h>

#include "agent/limit_folder.h"
#include "agent/probe_tenant.h"
#include "base/clock.h"
#include "base/text.h"

namespace kerf {
namespace {

using Verdict = Finding::Verdict;

constexpr std::int64_t kPieceMib = 64;  // Of kerf-probe's.

double figure(const ProbeTenant::Report& report, const std::string& line, std::size_t position) {
  const auto words = report.find(line);
  return words != report.end() && position < words->second.size()
             ? std::strtod(words->second[position].c_str(), nullptr)
             : -1;
}

class MachineCheck {
 public:
  MachineCheck(const Offering& offering, const Device& gpu, const DriverSession& driver,
               std::vector<Finding>& findings)
      : offering_(&offering),
        gpu_(&gpu),
        driver_(&driver),
        findings_(&findings),
        context_mib_(offering.config.context_memory.count() / kMebibyte.count()),
        share_mib_(context_mib_ + 1024) {}

  Result<> run(Millis duration) {
    const GpuGrant all{gpu_->uuid, kWholeGpu, gpu_->memory.count() / kMebibyte.count()};
    const ProbeTenant whole = KERF_TRY(ProbeTenant::make(*offering_, "whole", all));
    const ProbeTenant small =
        KERF_TRY(ProbeTenant::make(*offering_, "small", {gpu_->uuid, MilliGpu(250), share_mib_}));
    const ProbeTenant large =
        KERF_TRY(ProbeTenant::make(*offering_, "large", {gpu_->uuid, MilliGpu(750), share_mib_}));
    KERF_TRY(check_allocation(whole));
    KERF_TRY(check_memory(small));
    KERF_TRY(check_processes(small));
    if (duration > Millis()) return check_time(whole, small, large, duration);
    findings_->push_back({"time", Verdict::kNotTried, "left out"});
    return {};
  }

 private:
  void note(std::string subject, bool has_passed, std::string detail) const {
    findings_->push_back(
        {std::move(subject), has_passed ? Verdict::kPassed : Verdict::kFailed, std::move(detail)});
  }

  Result<> check_allocation(const ProbeTenant& whole) {
    const DriverFiles& files = offering_->files;
    const auto nodes = files.nodes_by_uuid.find(gpu_->uuid);
    const std::size_t own = nodes != files.nodes_by_uuid.end() ? nodes->second.size() : 0;
    if (offering_->config.emulate.empty()) {
      note("driver files",
           own > 0 && !files.control_nodes.empty() && !files.libraries_and_programs.empty(),
           fmt::format("{} and {} for a container",
                       count_of(own + files.control_nodes.size(), "device node"),
                       count_of(files.libraries_and_programs.size(), "file")));
    }
    const Millis start = steady_now();
    ProbeTenant::Report report = KERF_TRY(whole.run("info"));
    start_up_ = steady_now() - start;
    const std::string seen = report["info"].empty() ? "nothing" : report["info"].front();
    note("allocation", seen == gpu_->uuid,
         fmt::format("a tenant of GPU {} gets {}", gpu_->index, seen));
    return {};
  }

  Result<> check_memory(const ProbeTenant& tenant) const {
    const auto share = static_cast<double>(share_mib_);
    ProbeTenant::Report report = KERF_TRY(tenant.run(fmt::format("info fill {}", 2 * share_mib_)));
    note("reported size", figure(report, "info", 2) == share && figure(report, "info", 3) == share,
         fmt::format("of a share of {} MiB, CUDA says {} and NVML {}", share,
                     figure(report, "info", 2), figure(report, "info", 3)));
    report.erase("info");
    for (const auto& [way, words] : report) {
      const double got = figure(report, way, 0);
      const double status = figure(report, way, 1);
      const auto room = static_cast<double>(share_mib_ - context_mib_);
      if (got == 0 && status == 801) {
        findings_->push_back({way + " memory", Verdict::kNotTried, "this GPU or driver has none"});
      } else {
        note(way + " memory", status == 2 && got <= room && got >= room - (2 * kPieceMib),
             fmt::format("{} of {} MiB, and then {}", got, room,
                         status == 2 ? "out of memory" : fmt::format("CUDA's status {}", status)));
      }
    }
    return {};
  }

  Result<> check_processes(const ProbeTenant& tenant) const {
    constexpr int kTaken = 512;
    const double idle = driver_->usage(gpu_->uuid).memory_used_bytes.value_or(0);
    auto holder = std::async(std::launch::async, [&] {
      return tenant.run(fmt::format("take {} sleep 999999", kTaken),
                        Millis(1000) + (start_up_ * 6));
    });
    const auto room = static_cast<double>(share_mib_ - context_mib_);
    double least = room;
    // Not at once, lest the two race for the room.
    holder.wait_for(std::chrono::milliseconds(300 + (2 * start_up_.count())));
    const double busy = driver_->usage(gpu_->uuid).memory_used_bytes.value_or(0);
    while (least > room - kTaken &&
           holder.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
      least = figure(KERF_TRY(tenant.run("info")), "info", 1);
    }
    note("two processes", least <= room - kTaken,
         fmt::format("while one has {} MiB, the other has {} free", kTaken, least));
    holder.wait();
    const double after = figure(KERF_TRY(tenant.run("info")), "info", 1);
    note("killed process", after == room, fmt::format("{} of {} MiB are free again", after, room));
    if (!offering_->config.emulate.empty()) return {};
    const double context = ((busy - idle) / (1 << 20)) - kTaken;
    const Bytes tolerated = offering_->config.context_memory + offering_->config.watchdog_margin;
    note("context", context * (1 << 20) <= static_cast<double>(tolerated.count()),
         fmt::format("one takes {:.0f} MiB here, and --context-mib is {}", context, context_mib_));
    return {};
  }

  Result<> check_time(const ProbeTenant& whole, const ProbeTenant& small, const ProbeTenant& large,
                      Millis duration) const {
    const std::string work = fmt::format("work {} 200000", duration.count());
    const double full = figure(KERF_TRY(whole.run(work)), "work", 0);
    const double alone = 100 * figure(KERF_TRY(small.run(work)), "work", 0) / full;
    note("time alone", offering_->config.borrow_time ? alone > 90 : alone < 40,
         fmt::format("a share of 250 gets {:.1f}% of the GPU", alone));
    auto other = std::async(std::launch::async, [&] { return large.run(work); });
    const double less = 100 * figure(KERF_TRY(small.run(work)), "work", 0) / full;
    const double more = 100 * figure(KERF_TRY(other.get()), "work", 0) / full;
    note("time shared", std::abs((100 * less / (less + more)) - 25) <= 5,
         fmt::format("shares of 250 and 750 get {:.1f}% and {:.1f}%", less, more));
    const double bare = figure(KERF_TRY(whole.run("launch 200000")), "launch", 0);
    const double caught = figure(KERF_TRY(small.run("launch 200000")), "launch", 0);
    note("launches", caught < bare + std::max(100.0, bare / 10),
         fmt::format("{:.0f} ns each, and {:.0f} without the library", caught, bare));
    return {};
  }

  const Offering* offering_;
  const Device* gpu_;
  const DriverSession* driver_;
  std::vector<Finding>* findings_;
  std::int64_t context_mib_;
  std::int64_t share_mib_;
  Millis start_up_;
};

}  // namespace

Result<> check_machine(Offering offering, const DriverSession& driver, int gpu_index,
                       Millis duration, std::vector<Finding>& findings) {
  const std::vector<Device>& gpus = offering.discovery.gpus;
  const auto gpu = std::ranges::find(gpus, gpu_index, &Device::index);
  if (gpu == gpus.end() ||
      std::ranges::count(offering.plan.shareable, gpu->uuid, &Offer::uuid) == 0) {
    return bad_input("GPU {} is not there, or is not offered for shares. See kerf-agent inspect.",
                     gpu_index);
  }
  const bool is_sound = offering.faults.empty() && offering.discovery.problems.empty();
  findings.push_back(
      {"discovery", is_sound ? Verdict::kPassed : Verdict::kFailed,
       fmt::format("{}, {} faulty, with the {}driver {}; trying {}", count_of(gpus.size(), "GPU"),
                   offering.faults.size(), offering.config.emulate.empty() ? "" : "emulated ",
                   offering.discovery.driver_version, gpu->product)});
  for (const auto& [means, offered] :
       {std::pair("driver's limits", check_driver_limits(offering.config, &driver)),
        {"MPS", check_mps(offering.config)}}) {
    findings.push_back(
        {means, Verdict::kNotTried,
         offered ? "offered; try it with kerf-probe in a pod" : offered.error().message});
  }
  std::error_code error;
  std::string folder = std::filesystem::temp_directory_path(error) / "kerf-check-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return failed("cannot make a folder like {}", folder);
  offering.config.limit_folder = folder;
  offering.enforcement = {Means::kLibrary, true};
  Result<> outcome = MachineCheck(offering, *gpu, driver, findings).run(duration);
  std::filesystem::remove_all(folder, error);
  return outcome;
}

}  // namespace kerf
