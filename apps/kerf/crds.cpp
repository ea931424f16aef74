#include <memory>

#include "base/file.h"
#include "kerf/commands.h"

namespace kerf {
namespace {

class PrintCrds final : public Command {
 public:
  void declare(Flags& /*flags*/) override {}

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
