#include "base/file.h"
#include "kerf/commands.h"

namespace kerf {
namespace {

// Each script calls `kerf __complete` and drops its last line, which is a directive for kubectl.
constexpr const char* kBash = R"sh(_kerf() {
  mapfile -t COMPREPLY < <("${COMP_WORDS[0]}" __complete "${COMP_WORDS[@]:1:COMP_CWORD}" | sed '$d')
}
complete -o default -F _kerf kerf
)sh";

constexpr const char* kZsh = R"sh(#compdef kerf
_kerf() {
  local -a found=(${(f)"$($words[1] __complete "${(@)words[2,CURRENT]}" | sed '$d')"})
  if (($#found)); then compadd -a found; else _files; fi
}
if [[ $funcstack[1] == _kerf ]]; then _kerf; else compdef _kerf kerf; fi
)sh";

constexpr const char* kFish = R"sh(function __kerf_complete
    set -l words (commandline -opc)
    set -l current (commandline -ct)
    $words[1] __complete $words[2..] "$current" | sed '$d'
end
complete -c kerf -a '(__kerf_complete)'
)sh";

class Completion final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.choice("SHELL", {"bash", "zsh", "fish"}, shell_, "The shell to print the script for.");
    flags.example("Save the script for bash, to source it from ~/.bashrc.",
                  "kerf completion bash > kerf.bash");
    flags.example("Turn on completion in the current fish session.",
                  "kerf completion fish | source");
  }

  Result<> run() override {
    if (shell_ == "zsh") return write_to_stdout(kZsh);
    return write_to_stdout(shell_ == "fish" ? kFish : kBash);
  }

 private:
  std::string shell_ = "bash";
};

}  // namespace

std::unique_ptr<Command> make_completion_command() { return std::make_unique<Completion>(); }

}  // namespace kerf
