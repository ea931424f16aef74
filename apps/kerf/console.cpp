#include "kerf/console.h"

#include <algorithm>
#include <cstdio>
#include <set>

#include <fmt/core.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

namespace kerf {

void declare_output_flag(Flags& flags, std::string& format) {
  flags.group("Output");
  flags.choice("-o,--output", {"table", "json", "csv"}, format, "The output format.");
}

void declare_progress_flag(Flags& flags, std::string& when) {
  flags.choice(
      "--progress", {"auto", "always", "never"}, when,
      "When to show a progress bar. With auto, it is shown if standard error is a terminal.");
}

double seconds_since(Millis start) {
  return static_cast<double>((steady_now() - start).count()) / 1000;
}

void print_warnings(const Warnings& warnings) {
  // A file that is read twice, for its nodes and for its pods, repeats its warnings.
  std::set<std::string_view> printed;
  for (const std::string& warning : warnings) {
    if (printed.insert(warning).second) print_note("warning: " + warning);
  }
}

void print_note(const std::string& note) { fmt::print(stderr, "{}\n", printable(note)); }

ProgressBar::ProgressBar(const std::string& when)
    : enabled_(when == "always" || (when == "auto" && isatty(STDERR_FILENO) == 1)),
      started_(steady_now()) {
  show(0);
}

ProgressBar::~ProgressBar() {
  if (enabled_) std::fputs("\r\x1b[K", stderr);
}

void ProgressBar::show(double fraction) {
  const Millis now = steady_now();
  if (!enabled_ || now < next_draw_) return;
  next_draw_ = now + Millis(100);
  constexpr std::size_t kWidth = 30;
  fraction = std::clamp(fraction, 0.0, 1.0);
  const std::string done(static_cast<std::size_t>(fraction * kWidth), '#');
  const double seconds = seconds_since(started_);
  const std::string left =
      fraction > 0 && seconds > 1
          ? fmt::format(", about {:.0f} s left", seconds * (1 - fraction) / fraction)
          : "";
  fmt::print(stderr, "\r[{:.<{}}] {:3.0f}%{}\x1b[K", done, kWidth, 100 * fraction, left);
}

}  // namespace kerf
