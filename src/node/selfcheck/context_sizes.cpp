#include "node/selfcheck/context_sizes.h"

#include <cstdlib>
#include <filesystem>

#include "base/json_output.h"
#include "base/log.h"
#include "base/text.h"
#include "node/inventory/state_file.h"
#include "node/selfcheck/probe_runner.h"

namespace kerf {
namespace {

constexpr std::int64_t kLargestContextMib = 4096;
constexpr std::int64_t kToleratedDriftMib = 8;
constexpr Millis kContextTimeout{20'000};

// Returns how many MiB CUDA reports as free once it has created a context.
Result<std::int64_t> free_mib_with_context(const NodeInventory& inventory, const Device& gpu) {
  const GpuGrant all{gpu.uuid, kWholeGpu, whole_mebibytes(gpu.memory)};
  const std::string name = "context";
  const auto report =
      ProbeRunner::make(inventory, name, all).and_then([](const ProbeRunner& probe) {
        return probe.run("info", kContextTimeout);
      });
  std::error_code ignored;
  std::filesystem::remove_all(std::filesystem::path(inventory.config.limit_folder) / name, ignored);
  if (!report) return Failure(report.error());
  const auto info = report->find("info");
  const auto free = info != report->end() && info->second.size() > 1 && info->second[0] == gpu.uuid
                        ? parse_unsigned(info->second[1])
                        : std::nullopt;
  if (!free) return failed("CUDA did not report on GPU {}", gpu.index);
  return static_cast<std::int64_t>(*free);
}

}  // namespace

Result<Bytes> measure_context(const NodeInventory& inventory, const Device& gpu,
                              const GpuBackend& backend) {
  const auto free_mib = [&] { return whole_mebibytes(backend.free_memory(gpu.uuid)); };
  const std::int64_t before = free_mib();
  // Up to a tenth of the memory may be in use, which allows for a display. On a fuller GPU, the
  // probe might take memory that a pod needs.
  if (kMebibyte * before * 10 < gpu.usable_memory() * 9) {
    return failed("GPU {} is in use", gpu.index);
  }
  const std::int64_t during = KERF_TRY(free_mib_with_context(inventory, gpu));
  if (std::abs(free_mib() - before) > kToleratedDriftMib) {
    return failed("another process allocated on GPU {} meanwhile", gpu.index);
  }
  const std::int64_t size = before - during;
  if (size <= 0 || size > kLargestContextMib) {
    return failed("the measured size of {} MiB is implausible", size);
  }
  return kMebibyte * size;
}

ContextMeter::ContextMeter(std::string path) : path_(std::move(path)) {
  const auto decode = [this](const Json& root) {
    driver_version_ = root["driverVersion"].text();
    for (const auto& [product, size] : root["contextMiB"].fields()) {
      sizes_.emplace(product, kMebibyte * size.integer(1, kLargestContextMib));
    }
  };
  if (!read_state_file(path_, decode)) sizes_.clear();
}

void ContextMeter::measure_missing(const NodeInventory& inventory, const GpuBackend& backend) {
  const std::string& version = inventory.discovery.driver_version;
  if (std::exchange(driver_version_, version) != version) sizes_.clear();
  std::map<std::string, const Device*> emptiest;  // By product.
  for (const PluginDevice& device : inventory.plan.shareable) {
    const Device& gpu = inventory.discovery.gpus[device.gpu];
    if (sizes_.contains(gpu.product) || gpu.memory == Bytes()) continue;
    const Device*& best = emptiest.try_emplace(gpu.product, &gpu).first->second;
    if (backend.free_memory(gpu.uuid) > backend.free_memory(best->uuid)) best = &gpu;
  }
  for (const auto& [product, gpu] : emptiest) {
    const Result<Bytes> size = measure_context(inventory, *gpu, backend);
    if (!size) {
      log::warn(
          "cannot measure a CUDA context on the {}, so each process is charged {} MiB: {}. Send "
          "SIGHUP to try again, or give --context-mib",
          product, whole_mebibytes(kUnmeasuredContext), size.error().message);
      continue;
    }
    sizes_[product] = *size;
    log::info("a CUDA context takes {} MiB on the {}", whole_mebibytes(*size), product);
    if (const Result<> saved = save(); !saved) {
      log::warn("the context will be measured again after a restart: {}", saved.error().message);
    }
  }
}

Result<> ContextMeter::save() const {
  JsonValue root = {{"version", 1}, {"driverVersion", driver_version_}};
  for (const auto& [product, size] : sizes_) {
    root["contextMiB"][product] = whole_mebibytes(size);
  }
  return write_state_file({path_, to_json_text(root, 1), true});
}

}  // namespace kerf
