#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "k8s/workloads/kinds/workload_kind.h"

namespace kerf {

// The kinds of owner that one process knows: Kerf's own list, and those that an operator describes.
class WorkloadKinds {
 public:
  // Has only the built-in kinds.
  static const WorkloadKinds& built_in();
  // Adds the kinds of a configuration file; docs/reference/workloads.md has its format.
  static Result<WorkloadKinds> parse(std::string_view text, std::string file_name);

  std::span<const WorkloadKind> all() const { return kinds_; }
  // Prefers the kind of exactly this version to another version of it. Returns null if there is
  // none.
  const WorkloadKind* find(std::string_view api_version, std::string_view kind) const;

 private:
  std::vector<WorkloadKind> kinds_;
};

}  // namespace kerf
