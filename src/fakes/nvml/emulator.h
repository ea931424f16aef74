#pragma once

#include <deque>
#include <functional>
#include <mutex>
#include <set>
#include <string>

#include "fakes/nvml/machine.h"
#include "fakes/nvml/mig_state.h"
#include "node/gpu/nvidia/nvml_api.h"

namespace kerf {

// The state of the fake NVML library: the machine that the emulation file describes, and the
// handles and events that have been handed out. The file is reread when it changes, so editing it
// injects faults into a running program.
class Emulator {
 public:
  // The GPU, and possibly the MIG instance, that a handle refers to. Both are null if the device is
  // no longer in the file.
  struct Target {
    const EmulatedGpu* gpu = nullptr;
    const MigInstance* instance = nullptr;
  };

  // Gives access to the library's one Emulator, locked and up to date with its file.
  class Lock {
   public:
    Lock();
    Emulator* operator->() const { return emulator_; }

   private:
    Emulator* emulator_;
    std::unique_lock<std::mutex> lock_;
  };

  // Loads an emulation file, which is then watched for changes.
  Result<> load(const std::string& file);
  bool is_loaded() const { return !file_.empty(); }
  const Machine& machine() const { return machine_; }

  nvml::Handle handle_of(const std::string& uuid);
  Target target_of(nvml::Handle handle) const;

  // Starts queuing the Xid events of a GPU.
  void listen_to(const std::string& uuid) { listened_to_.insert(uuid); }
  bool is_listened_to(const std::string& uuid) const { return listened_to_.contains(uuid); }
  void stop_listening();
  std::optional<nvml::Event> take_event();

  // Changes one GPU's MIG layout. References into machine() are invalid afterwards.
  Result<> change_mig(const std::string& uuid, const std::function<void(EmulatedMig&)>& change);
  // Takes in what other programs have written to the file `migState`.
  void reload_mig_state();

  int initialisations = 0;  // Calls of nvmlInit that no nvmlShutdown has matched.

 private:
  void reload_if_changed();
  void apply_mig_state();

  std::mutex mutex_;
  std::string file_;
  std::string text_;
  Millis next_reload_;
  Machine as_described_;
  MigState mig_;
  Machine machine_;              // `as_described_` with the changes of `mig_`.
  std::set<std::string> uuids_;  // A handle is the address of an element of this set.
  std::set<std::string> listened_to_;
  std::deque<nvml::Event> events_;
};

}  // namespace kerf
