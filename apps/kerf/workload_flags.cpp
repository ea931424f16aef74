#include "kerf/workload_flags.h"

#include "base/file.h"

namespace kerf {

void WorkloadFlags::declare(Flags& flags) {
  flags.text(
      "--workload-kinds", "FILE", file_,
      "Describes further kinds of object whose pods are a gang. By default, only the built-in "
      "kinds are known.");
}

Result<WorkloadKinds> WorkloadFlags::kinds() const {
  if (file_.empty()) return WorkloadKinds::built_in();
  return WorkloadKinds::parse(KERF_TRY(read_text_file(file_)), file_);
}

}  // namespace kerf
