#pragma once

#include <string>

#include "base/units.h"
#include "sim/trace/warnings.h"

namespace kerf {

// Messages and progress bars. They go to standard error, so that standard output holds only the
// result.

// Prints each distinct warning once.
void print_warnings(const Warnings& warnings);
void print_note(const std::string& note);

// A progress bar that redraws one line of the terminal, and clears that line when it is destroyed.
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
