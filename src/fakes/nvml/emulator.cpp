#include "fakes/nvml/emulator.h"

#include <algorithm>
#include <array>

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
  as_described_ = KERF_TRY(parse_machine(text_, file));
  file_ = file;
  reload_mig_state();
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
  as_described_ = std::move(*next);
  apply_mig_state();
}

void Emulator::apply_mig_state() {
  machine_ = as_described_;
  mig_.apply_to(machine_);
}

void Emulator::reload_mig_state() {
  if (const std::string& file = as_described_.mig_state_file; !file.empty()) {
    // Deleting the file is like a reboot.
    auto state = MigState::parse(read_text_file(file).value_or(""), file);
    if (state) {
      mig_ = std::move(*state);
    } else {
      fmt::print(stderr, "emulator: keeping the last good MIG state: {}\n", state.error().message);
    }
  }
  apply_mig_state();
}

Result<> Emulator::change_mig(const std::string& uuid,
                              const std::function<void(EmulatedMig&)>& change) {
  MigState next = mig_;
  change(next.by_uuid[uuid]);
  if (const std::string& file = as_described_.mig_state_file; !file.empty()) {
    KERF_TRY(write_files(std::array{OutputFile{file, next.text()}}));
  }
  mig_ = std::move(next);
  apply_mig_state();
  return {};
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
