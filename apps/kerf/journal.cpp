#include <memory>
#include <string>

#include "kerf/cluster_source.h"
#include "kerf/commands.h"
#include "kerf/console.h"
#include "tools/explain/journal_replay.h"

namespace kerf {
namespace {

class ReplayJournal final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.text("FILE", "", path_, "One of the files that kerf scheduler --journal writes");
    flags.choice("--policy", policy_names(), policy_, "Also replay it under this policy");
    output_.declare(flags);
  }

  Result<> run() override {
    if (path_.empty()) return bad_input("name a file of the journal.");
    Warnings warnings;
    const JournalReplay replay = KERF_TRY(replay_journal(path_, policy_, warnings));
    print_warnings(warnings);
    KERF_TRY(output_.print(replay.answer));
    return replay.is_faithful ? Result<>() : failed("the replay differs from the journal.");
  }

 private:
  std::string path_;
  std::string policy_;
  OutputFlags output_;
};

}  // namespace

std::unique_ptr<Command> make_journal_command() { return std::make_unique<ReplayJournal>(); }

}  // namespace kerf
