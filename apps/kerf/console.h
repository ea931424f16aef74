#pragma once

#include <string>

#include "base/units.h"
#include "sim/trace/warnings.h"

namespace kerf {

// What a command says on standard error, beside its result.

void print_warnings(const Warnings& warnings);
void print_note(const std::string& note);

// Redraws one line of a terminal, and clears it when destroyed.
class ProgressBar {
 public:
  // `when` is "auto", which draws only on a terminal, "always" or "never".
  explicit ProgressBar(const std::string& when);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar();

  void show(double fraction);

 private:
  bool enabled_;
  Millis started_;
  Millis next_draw_;
};

}  // namespace kerf
