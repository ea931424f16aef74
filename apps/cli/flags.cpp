#include "cli/flags.h"

#include <algorithm>
#include <cstdio>

#include <CLI/CLI.hpp>
#include <absl/strings/str_join.h>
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

// A flag's description in CLI11 is its help text, followed by one line for each note.
std::string help_note(const std::string& text) { return text.empty() ? "" : "\n(" + text + ')'; }

std::string default_note(const std::string& value) {
  return value.empty() ? "" : help_note("default: " + value);
}

std::string toggle_note(bool is_on) {
  return default_note(is_on ? "on; turn off with =false" : "off");
}

// Returns one entry of the help in two columns. The description is wrapped, but no note is split.
std::string help_entry(const std::string& name, const std::string& description) {
  constexpr std::size_t kIndent = 32;
  constexpr std::size_t kWidth = 100;
  const std::size_t notes = std::min(description.find('\n'), description.size());
  std::vector<std::string> words = split_list(description.substr(0, notes), ' ');
  std::ranges::move(split_list(description.substr(notes), '\n'), std::back_inserter(words));
  std::string text;
  std::string line = "  " + name;
  bool needs_new_line = line.size() + 2 > kIndent;
  for (const std::string& word : words) {
    if (needs_new_line || line.size() + 1 + word.size() > kWidth) {
      text += line + '\n';
      line.clear();
    }
    line = fmt::format("{:{}} {}", line, kIndent - 1, word);
    needs_new_line = false;
  }
  return text + line + '\n';
}

// Returns the text of --help. CLI11's own formatter does not wrap lines, and its layout differs
// between versions, while scripts/reference and the tests of released flags parse this text.
std::string help_text(const CLI::App& command, std::string usage) {
  std::vector<std::pair<std::string, std::string>> sections = {{"Positionals", ""}};
  const auto add = [&sections](const std::string& heading, const std::string& entry) {
    auto section = std::ranges::find(sections, heading, &decltype(sections)::value_type::first);
    if (section == sections.end()) section = sections.insert(section, {heading, ""});
    section->second += entry;
  };
  usage += " [OPTIONS]";
  for (const CLI::App* subcommand : command.get_subcommands({})) {
    add(subcommand->get_group(), help_entry(subcommand->get_name(), subcommand->get_description()));
  }
  if (sections.size() > 1) usage += " [SUBCOMMAND]";
  for (const CLI::Option* option : command.get_options()) {
    std::string name = option->get_name(option->get_positional(), true);
    const std::string repeats = option->get_expected_max() > 1 ? " ..." : "";
    if (option->get_positional()) usage += fmt::format(" [{}{}]", name, repeats);
    if (!option->get_type_name().empty()) {
      name += ' ' + option->get_type_name();
    } else if (option->get_positional() && !option->get_default_str().empty()) {
      name += '=' + option->get_default_str();  // tests/release expects this form, as in FILE=-.
    }
    add(option->get_positional() ? "Positionals" : option->get_group(),
        help_entry(name + repeats, option->get_description()));
  }
  std::string text = fmt::format("{}\n\nUsage: {}\n", command.get_description(), usage);
  for (const auto& [heading, entries] : sections) {
    if (!entries.empty()) text += fmt::format("\n{}:\n{}", heading, entries);
  }
  return text + "\nExamples:\n" + command.get_footer();
}

Result<> parse_and_run(CLI::App& app, std::span<const NamedCommand> commands,
                       std::vector<std::string> arguments) {
  app.set_help_flag("-h,--help", "Print this help and exit.");
  app.set_version_flag("--version", app.get_name() + " " KERF_VERSION)
      ->description("Print the version and exit.");
  app.require_subcommand(0, 1);
  for (const NamedCommand& named : commands) {
    CLI::App& command = named.name.empty()
                            ? app
                            : *app.add_subcommand(named.name, named.summary)->group(named.heading);
    // A subcommand would otherwise inherit the program's examples and its last heading.
    command.footer("")->option_defaults()->group("Options");
    command.get_help_ptr()->group("Options");
    Flags flags(command);
    named.command->declare(flags);
  }
  if (!arguments.empty() && arguments.front() == "__complete") {
    return write_to_stdout(completions(app, std::span(arguments).subspan(1)));
  }
  const auto chosen = [&app]() -> const CLI::App& {
    return app.get_subcommands().empty() ? app : *app.get_subcommands().front();
  };
  const auto subcommand_name = [&] { return &chosen() == &app ? "" : chosen().get_name(); };
  const auto full_name = [&] {
    return std::string(trimmed(app.get_name() + ' ' + subcommand_name()));
  };
  try {
    std::ranges::reverse(arguments);  // CLI11 takes them in reverse order.
    app.parse(arguments);
  } catch (const CLI::CallForVersion& version) {
    return write_to_stdout(std::string(version.what()) + '\n');
  } catch (const CLI::CallForHelp&) {
    return write_to_stdout(help_text(chosen(), full_name()));
  } catch (const CLI::ParseError& error) {
    return bad_input("{}. See `{} --help`.", error.what(), full_name());
  }
  return std::ranges::find(commands, subcommand_name(), &NamedCommand::name)->command->run();
}

}  // namespace

void Flags::group(const std::string& topic) {
  command_->option_defaults()->group(topic + " options");
}

void Flags::toggle(const std::string& name, bool& value, const std::string& help) {
  command_->add_flag(name, value, help + toggle_note(value));
}

void Flags::text(const std::string& name, const std::string& type, std::string& value,
                 const std::string& help) {
  command_->add_option(name, value, help + default_note(value))
      ->type_name(type)
      ->default_str(value)
      ->check(not_empty());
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
  command_->add_option(name, value, help + default_note(value))
      ->type_name(absl::StrJoin(choices, "|"))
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
  std::string description = help;
  if (max < kNoLimit) description += fmt::format(" From {} to {}.", min, max);
  if (value >= min) description += default_note(std::to_string(value));
  command_->add_option_function<std::string>(name, parse, description)->type_name("N");
}

void Flags::raw(const RawFlag& flag, const std::function<void(const std::string&)>& take) {
  const bool is_toggle = flag.type == "BOOL";
  std::string description = flag.help;
  description +=
      is_toggle ? toggle_note(flag.default_value == "true") : default_note(flag.default_value);
  for (const std::string& text : flag.notes) description += help_note(text);
  CLI::Option* option = is_toggle ? command_->add_flag(flag.names)
                                  : command_->add_option(flag.names)->type_name(flag.type);
  option->description(description)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll)
      ->each(take);
}

void Flags::example(const std::string& purpose, const std::string& command_line) {
  const std::string earlier = command_->get_footer();
  command_->footer(fmt::format("{}{}  # {}\n  {}\n", earlier, earlier.empty() ? "" : "\n", purpose,
                               command_line));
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
