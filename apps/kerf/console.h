#pragma once

#include <string>

#include "base/units.h"
#include "cli/flags.h"
#include "sim/trace/warnings.h"

namespace kerf {

// What the commands share in their use of the terminal. Messages and progress bars go to standard
// error, so that standard output holds only the result.

// Starts the group "Output" with the flag --output, which takes table, json or csv.
void declare_output_flag(Flags& flags, std::string& format);
// Declares the flag --progress, whose value is for a ProgressBar.
void declare_progress_flag(Flags& flags, std::string& when);

// `start` is a time from steady_now().
double seconds_since(Millis start);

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
