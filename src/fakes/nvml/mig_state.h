#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "fakes/nvml/machine.h"

namespace kerf {

// What programs have changed of one emulated GPU's MIG layout.
struct EmulatedMig {
  struct Instance {
    std::string profile;
    unsigned start = 0;
    unsigned id = 0;
    bool has_compute_instance = false;
  };

  std::optional<bool> is_on;  // Absent while the mode is that of the emulation file.
  std::optional<bool> pending;
  std::vector<Instance> instances;
};

// The changes to all GPUs. A real driver keeps them when the program ends, and so does the file
// `migState`, if the emulation file names one.
struct MigState {
  std::map<std::string, EmulatedMig> by_uuid;

  static Result<MigState> parse(const std::string& text, const std::string& file);
  std::string text() const;

  // Shows the changes in the GPUs of a machine that has just been read.
  void apply_to(Machine& machine) const;
};

}  // namespace kerf
