#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"

namespace CLI {  // NOLINT(readability-identifier-naming): CLI11's name.
class App;
}

namespace kerf {

// Declares one command's flags. It keeps CLI11, which is slow to compile, in one source file.
// Each variable holds its default, and must live until the command has run.
class Flags {
 public:
  explicit Flags(CLI::App& command) : command_(&command) {}

  void toggle(const std::string& name, bool& value, const std::string& help);
  void text(const std::string& name, const std::string& type, std::string& value,
            const std::string& help);
  // Takes several values, and may be repeated.
  void texts(const std::string& name, const std::string& type, std::vector<std::string>& values,
             const std::string& help);
  void choice(const std::string& name, const std::vector<std::string>& choices, std::string& value,
              const std::string& help);
  void number(const std::string& name, std::uint64_t min, std::uint64_t max, std::uint64_t& value,
              const std::string& help);
  // For a flag that has other sources too. `take` gets the value of each use, and "true" for a
  // `type` of "BOOL" that is given bare.
  void raw(const std::string& names, const std::string& type,
           const std::function<void(const std::string&)>& take, const std::string& help);
  // Ends the command's help with these lines.
  void examples(const std::vector<std::string>& lines);

 private:
  CLI::App* command_;
};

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
  std::string name;
  std::string summary;
  std::unique_ptr<Command> command;
};

// A program's main(): runs the command that the arguments name, or prints the help that they ask
// for, and returns the exit status. A command with no name is the program's own.
int run_program(const std::string& name, const std::string& summary,
                std::span<const NamedCommand> commands,
                std::vector<std::string> arguments) noexcept;

}  // namespace kerf
