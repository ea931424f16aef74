#pragma once

#include <string>

#include "cli/flags.h"
#include "k8s/workloads/kinds/workload_kinds.h"

namespace kerf {

// The flag that describes further kinds of owner to the scheduler and the webhook.
class WorkloadFlags {
 public:
  void declare(Flags& flags);
  Result<WorkloadKinds> kinds() const;

 private:
  std::string file_;
};

}  // namespace kerf
