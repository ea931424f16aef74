#include "tools/explain/top.h"

#include <memory>

#include "kerf/cluster_source.h"
#include "kerf/commands.h"

namespace kerf {
namespace {

class Top final : public Command {
 public:
  void declare(Flags& flags) override {
    source_.declare(flags);
    output_.declare(flags);
  }

  Result<> run() override {
    const Snapshot snapshot = KERF_TRY(source_.snapshot());
    DryRun dry_run(snapshot);
    return output_.print(top_of(dry_run, ClusterUsage(dry_run), source_.name_space()));
  }

 private:
  ClusterSource source_;
  OutputFlags output_;
};

}  // namespace

std::unique_ptr<Command> make_top_command() { return std::make_unique<Top>(); }

}  // namespace kerf
