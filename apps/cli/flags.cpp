#include "cli/flags.h"

#include <algorithm>
#include <cstdio>

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "base/file.h"
#include "base/text.h"

namespace kerf {
namespace {

// Rejects an empty value, so that an unset shell variable is not mistaken for "use the default".
CLI::Validator not_empty() {
  return {[](const std::string& text) { return text.empty() ? "the value is empty" : ""; }, ""};
}

// Returns the completions of the last of `words`, one on each line, in the format that kubectl
// expects from a plugin.
std::string completions(const CLI::App& app, std::span<const std::string> words) {
  const std::string typed = words.empty() ? "" : words.back();
  const CLI::App* command = &app;
  std::vector<std::string> known;
  for (const CLI::App* one : app.get_subcommands({})) {
    if (words.size() <= 1) known.push_back(one->get_name());
    if (words.size() > 1 && one->get_name() == words.front()) command = one;
  }
  const std::string before = words.size() > 1 ? words[words.size() - 2] : "";
  for (const CLI::Option* option : command->get_options()) {
    if (typed.starts_with('-')) {
      for (const std::string& name : option->get_lnames()) known.push_back("--" + name);
    } else if (before.starts_with('-') ? option->check_name(before) : option->get_positional()) {
      // Only literal choices are offered. They are in lower case, unlike a placeholder such as
      // FILE.
      std::ranges::copy_if(split_list(option->get_type_name(), '|'), std::back_inserter(known),
                           [](const std::string& word) { return word.front() >= 'a'; });
    }
  }
  std::string lines;
  for (const std::string& word : known) lines += word.starts_with(typed) ? word + '\n' : "";
  // The last line is a directive: 0 lets the shell offer file names, and 4 forbids that.
  return lines + (lines.empty() ? ":0\n" : ":4\n");
}

Result<> parse_and_run(CLI::App& app, std::span<const NamedCommand> commands,
                       std::vector<std::string> arguments) {
  app.set_version_flag("--version", app.get_name() + " " KERF_VERSION);
  app.require_subcommand(0, 1);
  for (const NamedCommand& named : commands) {
    Flags flags(named.name.empty() ? app : *app.add_subcommand(named.name, named.summary));
    named.command->declare(flags);
  }
  if (!arguments.empty() && arguments.front() == "__complete") {
    return write_to_stdout(completions(app, std::span(arguments).subspan(1)));
  }
  const auto chosen = [&app] {
    return app.get_subcommands().empty() ? "" : app.get_subcommands().front()->get_name();
  };
  try {
    std::ranges::reverse(arguments);  // CLI11 takes them in reverse order.
    app.parse(arguments);
  } catch (const CLI::CallForVersion& version) {
    return write_to_stdout(std::string(version.what()) + '\n');
  } catch (const CLI::CallForHelp&) {
    return write_to_stdout(app.help());
  } catch (const CLI::ParseError& error) {
    return bad_input("{}. See `{} --help`.", error.what(),
                     trimmed(app.get_name() + ' ' + chosen()));
  }
  const auto named = std::ranges::find(commands, chosen(), &NamedCommand::name);
  if (named != commands.end()) return named->command->run();
  return bad_input("name a command. `{} --help` lists them.", app.get_name());
}

}  // namespace

void Flags::toggle(const std::string& name, bool& value, const std::string& help) {
  command_->add_flag(name, value, help);
}

void Flags::text(const std::string& name, const std::string& type, std::string& value,
                 const std::string& help) {
  command_->add_option(name, value, help)->type_name(type)->default_str(value)->check(not_empty());
}

void Flags::texts(const std::string& name, const std::string& type,
                  std::vector<std::string>& values, const std::string& help) {
  command_->add_option(name, values, help)->type_name(type)->check(not_empty());
}

void Flags::choice(const std::string& name, const std::vector<std::string>& choices,
                   std::string& value, const std::string& help) {
  const auto check = [choices](const std::string& text) -> std::string {
    if (std::ranges::count(choices, text) > 0) return "";
    return fmt::format("{} is not one of {}", in_quotes(text), fmt::join(choices, ", "));
  };
  command_->add_option(name, value, help)
      ->type_name(fmt::format("{}", fmt::join(choices, "|")))
      ->default_str(value)
      ->check(CLI::Validator(check, ""));
}

void Flags::number(const std::string& name, std::uint64_t min, std::uint64_t max,
                   std::uint64_t& value, const std::string& help) {
  // The number is parsed here because CLI11 would read "010" as octal.
  const auto parse = [name, min, max, &value](const std::string& text) {
    const auto number = parse_unsigned(text);
    if (!number || *number < min || *number > max) {
      throw CLI::ValidationError(
          name, fmt::format("{} is not a whole number from {} to {}", in_quotes(text), min, max));
    }
    value = *number;
  };
  command_->add_option_function<std::string>(name, parse, help)
      ->type_name("N")
      ->default_str(value >= min ? std::to_string(value) : "");
}

void Flags::raw(const std::string& names, const std::string& type,
                const std::function<void(const std::string&)>& take, const std::string& help) {
  CLI::Option* option = type == "BOOL" ? command_->add_flag(names, help)
                                       : command_->add_option(names, help)->type_name(type);
  option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)->each(take);
}

void Flags::examples(const std::vector<std::string>& lines) {
  command_->footer(fmt::format("Examples:\n  {}", fmt::join(lines, "\n  ")));
}

int run_program(const std::string& name, const std::string& summary,
                std::span<const NamedCommand> commands,
                std::vector<std::string> arguments) noexcept {
  try {
    CLI::App app(summary, name);
    const auto outcome = parse_and_run(app, commands, std::move(arguments));
    if (outcome) return 0;
    fmt::print(stderr, "{}: {}\n", name, printable(outcome.error().message));
    return outcome.error().kind == Error::Kind::kBadInput ? 2 : 1;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", name.c_str(), error.what());
    return 1;
  }
}

}  // namespace kerf
