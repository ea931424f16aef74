#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's name.
class App;
}

namespace kerf {

// A flag whose value the caller parses, because it can also come from the environment or a file.
struct RawFlag {
  std::string names;
  std::string type;  // A "BOOL" flag may be given without a value, which means "true".
  std::string default_value;
  std::string help;
  std::vector<std::string> notes;  // Each is shown in parentheses after the default.
};

// Declares one command's flags and the text of its --help, from which scripts/reference also writes
// the reference pages. It wraps CLI11, which is slow to compile, so that only flags.cpp includes
// it.
//
// A `name` lists a flag's spellings, as in "-o,--output"; one without a dash is a positional
// argument. A `type` is the placeholder for its value, such as FILE. Each `value` holds the flag's
// default, which the help shows unless it is empty, and must live until the command has run.
class Flags {
 public:
  // The `max` of a number that has no upper limit. The help then shows no range.
  static constexpr std::uint64_t kNoLimit = std::numeric_limits<std::uint64_t>::max();

  explicit Flags(CLI::App& command) : command_(&command) {}

  // Lists the flags that are declared after this call under the heading "TOPIC options".
  void group(const std::string& topic);

  // A flag without a value. It also accepts =true and =false.
  void toggle(const std::string& name, bool& value, const std::string& help);
  void text(const std::string& name, const std::string& type, std::string& value,
            const std::string& help);
  // A flag that takes several values, and may be repeated.
  void texts(const std::string& name, const std::string& type, std::vector<std::string>& values,
             const std::string& help);
  void choice(const std::string& name, const std::vector<std::string>& choices, std::string& value,
              const std::string& help);
  // A whole number from `min` to `max`. A default below `min` stands for "not given".
  void number(const std::string& name, std::uint64_t min, std::uint64_t max, std::uint64_t& value,
              const std::string& help);
  // `take` is called with the value of each use of the flag.
  void raw(const RawFlag& flag, const std::function<void(const std::string&)>& take);

  // Adds an example to the end of the help. Every command has two or three.
  void example(const std::string& purpose, const std::string& command_line);

 private:
  CLI::App* command_;
};

// One command of a program. declare() is called on every command before the arguments are parsed,
// and run() only on the command that they name.
class Command {
 public:
  Command() = default;
  Command(const Command&) = delete;
  Command& operator=(const Command&) = delete;
  virtual ~Command() = default;

  virtual void declare(Flags& flags) = 0;
  virtual Result<> run() = 0;
};

struct NamedCommand {
  std::string name;  // Empty for the command that runs when the arguments name no subcommand.
  std::string summary;
  std::unique_ptr<Command> command;
  std::string heading = "Subcommands";  // The program's help lists the command under this.
};

// The body of a program's main(). Runs the command that the arguments name, or prints the help that
// they ask for. Returns the exit status: 0 on success, 2 for bad usage or input, and otherwise 1.
//
// REQUIRES: one of `commands` has an empty name.
int run_program(const std::string& name, const std::string& summary,
                std::span<const NamedCommand> commands,
                std::vector<std::string> arguments) noexcept;

}  // namespace kerf
