#include "fakes/nvml/emulator.h"

#include <algorithm>

#include "base/clock.h"
#include "base/file.h"

namespace kerf {
namespace {

Emulator& the_emulator() {
  static Emulator emulator;  // NVML's functions have no context parameter.
  return emulator;
}

}  // namespace

Emulator::Lock::Lock() : emulator_(&the_emulator()), lock_(emulator_->mutex_) {
  emulator_->reload_if_changed();
}

Result<> Emulator::load(const std::string& file) {
  text_ = KERF_TRY(read_text_file(file));
  machine_ = KERF_TRY(parse_machine(text_, file));
  file_ = file;
  return {};
}

void Emulator::reload_if_changed() {
  if (!is_loaded() || file_ == "-" || steady_now() < next_reload_) return;
  next_reload_ = steady_now() + Millis(100);
  const auto text = read_text_file(file_);
  if (!text || text->empty() || *text == text_) return;
  text_ = *text;
  auto next = parse_machine(text_, file_);
  if (!next) {
    fmt::print(stderr, "emulator: keeping the last good file: {}\n", next.error().message);
    return;
  }

  // Each Xid that was appended to a GPU's list causes one event.
  for (const EmulatedGpu& gpu : next->gpus) {
    if (!listened_to_.contains(gpu.device.uuid)) continue;
    const nvml::Handle handle = handle_of(gpu.device.uuid);
    const EmulatedGpu* before = target_of(handle).gpu;
    for (std::size_t i = before != nullptr ? before->xids.size() : 0; i < gpu.xids.size(); ++i) {
      const auto& [xid, instance] = gpu.xids[i];
      events_.push_back({handle, nvml::kXidEvent, xid, instance.value_or(nvml::kNoInstance),
                         instance ? 0 : nvml::kNoInstance});
    }
  }
  machine_ = std::move(*next);
}

nvml::Handle Emulator::handle_of(const std::string& uuid) {
  return reinterpret_cast<nvml::Handle>(const_cast<std::string*>(&*uuids_.insert(uuid).first));
}

Emulator::Target Emulator::target_of(nvml::Handle handle) const {
  const std::string& uuid = *reinterpret_cast<const std::string*>(handle);
  for (const EmulatedGpu& gpu : machine_.gpus) {
    if (gpu.device.uuid == uuid) return {&gpu};
    const auto instance = std::ranges::find(gpu.device.mig_instances, uuid, &MigInstance::uuid);
    if (instance != gpu.device.mig_instances.end()) return {&gpu, &*instance};
  }
  return {};
}

void Emulator::stop_listening() {
  listened_to_.clear();
  events_.clear();
}

std::optional<nvml::Event> Emulator::take_event() {
  if (events_.empty()) return std::nullopt;
  const nvml::Event event = events_.front();
  events_.pop_front();
  return event;
}

}  // namespace kerf
