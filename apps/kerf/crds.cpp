#include <memory>

#include "base/file.h"
#include "kerf/commands.h"

namespace kerf {
namespace {

class PrintCrds final : public Command {
 public:
  void declare(Flags& flags) override {
    flags.example("Install or upgrade the CRDs. Helm does not upgrade them.",
                  "kerf crds | kubectl apply --server-side --force-conflicts -f -");
    flags.example("Save them to a file.", "kerf crds > crds.yaml");
  }

  Result<> run() override {
    // The build generates crds.inc from deploy/chart/crds.
    return write_to_stdout(
#include "crds.inc"
    );
  }
};

}  // namespace

std::unique_ptr<Command> make_crds_command() { return std::make_unique<PrintCrds>(); }

}  // namespace kerf
