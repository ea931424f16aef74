#pragma once

#include <deque>
#include <map>
#include <mutex>
#include <string>

#include "fakes/nvml/machine.h"
#include "node/gpu/nvidia/nvml_api.h"

namespace kerf {

// The state behind the stand-in library: the machine as its file now describes it, and the handles
// and events given out. Editing the file injects faults into a running program.
class Emulator {
 public:
  // What a handle stands for. Both are null if it is no longer in the file.
  struct Target {
    const EmulatedGpu* gpu = nullptr;
    const MigInstance* instance = nullptr;
  };

  // The library's one emulator, up to date with its file and locked for as long as this lives.
  class Lock {
   public:
    Lock();
    Emulator* operator->() const { return emulator_; }

   private:
    Emulator* emulator_;
    std::unique_lock<std::mutex> lock_;
  };

  Result<> play(const std::string& file);
  bool is_playing() const { return !file_.empty(); }
  const Machine& machine() const { return machine_; }

  nvml::Handle handle_of(const std::string& uuid);
  Target target_of(nvml::Handle handle) const;

  void listen_to(const std::string& uuid) { listened_to_.insert(uuid); }
  void stop_listening();
  std::optional<nvml::Event> take_event();

  int initialisations = 0;

 private:
  void follow_file();

  std::mutex mutex_;
  std::string file_;
  std::string text_;
  Millis next_look_;
  Machine machine_;
  std::set<std::string> uuids_;  // A handle is the address of one of these.
  std::set<std::string> listened_to_;
  std::deque<nvml::Event> events_;
};

}  // namespace kerf
