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
    flags.text("FILE", "", path_, "One of the files that `kerf scheduler --journal` wrote.");
    flags.choice("--policy", policy_names(), policy_,
                 "Also replay the journal under this policy, and compare the two runs. By default, "
                 "only the recorded policy is run.");
    output_.declare(flags);
    flags.example("Check that a fresh engine makes the recorded decisions.",
                  "kerf journal journal/journal-000001.jsonl");
    flags.example("See what best-fit would have done with the same events.",
                  "kerf journal journal/journal-000001.jsonl --policy best-fit");
  }

  Result<> run() override {
    if (path_.empty()) return bad_input("name a file of the journal.");
    Warnings warnings;
    const JournalReplay replay = KERF_TRY(replay_journal(path_, policy_, warnings));
    print_warnings(warnings);
    KERF_TRY(output_.print(replay.output));
    return replay.matches_recording ? Result<>() : failed("the replay differs from the journal.");
  }

 private:
  std::string path_;
  std::string policy_;
  OutputFlags output_;
};

}  // namespace

std::unique_ptr<Command> make_journal_command() { return std::make_unique<ReplayJournal>(); }

}  // namespace kerf
