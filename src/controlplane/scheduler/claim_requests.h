#pragma once

#include <string>

#include "infra/http/http_client.h"
#include "k8s/informers/claim_records.h"

namespace kerf {

// Each changes a ResourceClaim only if it is still as `claim` has it.

HttpRequest protect_claim_request(const ClaimRecords::Record& claim);

// The same for a claim with drivers' config. The API server compares that byte by byte, and JSON
// does not keep the bytes, so it would refuse a patch as a change to the spec. This takes two
// calls.
HttpRequest fetch_verbatim_request(const ClaimRecords::Record& claim);
HttpRequest replace_verbatim_request(const ClaimRecords::Record& claim, std::string object);

struct NewAllocation {
  Shared<DeviceAllocation> chosen;
  ConditionsByDevice conditions;  // As they were published when the devices were chosen.
  Millis chosen_at;
};

// Gives it `allocation` unless it has one, and reserves it for the pod.
HttpRequest reserve_claim_request(const ClaimRecords::Record& claim, const ClaimRecords& records,
                                  const NewAllocation& allocation, const std::string& pod_name,
                                  const std::string& pod_uid);
HttpRequest unreserve_claim_request(const ClaimRecords::Record& claim, const std::string& pod_uid);

HttpRequest deallocate_claim_request(const ClaimRecords::Record& claim);

}  // namespace kerf
