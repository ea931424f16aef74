#include <array>

#include "kerf/commands.h"

int main(int argc, char** argv) {
  using namespace kerf;
  const std::array commands = {NamedCommand{"", "", make_compare_command()}};
  return run_program("kerf-compare",
                     "Simulate several workloads, policies and seeds, and compare them.", commands,
                     {argv + 1, argv + argc});
}
