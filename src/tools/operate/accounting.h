#pragma once

#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "k8s/client/api_client.h"
#include "tools/explain/command_output.h"

namespace kerf {

// What a report of `kerf accounting` may be grouped by.
inline constexpr std::array<std::string_view, 4> kAccountingKeys = {"queue", "namespace",
                                                                    "workload", "model"};

struct AccountingQuery {
  Millis from;
  Millis to;
  std::vector<std::string> keys;  // Some of kAccountingKeys.
  std::string name_space;         // If not empty, only its pods count.
};

// Adds up the GPU-hours of a period from the scheduler's AllocationRecords, as Prometheus has
// stored them. `prefix` is the part of a request's path that comes before Prometheus' own.
Result<CommandOutput> account_for(ApiClient& prometheus, const std::string& prefix,
                                  const AccountingQuery& query);

}  // namespace kerf
