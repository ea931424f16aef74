#pragma once

#include <string>

#include "infra/http/http_client.h"
#include "k8s/informers/claim_records.h"

namespace kerf {

// The requests that the ClaimBinder sends. Each write applies only to the version of the
// ResourceClaim that it was built from.

// Adds the finalizer that makes Kubernetes deallocate the claim when its pods have ended.
HttpRequest protect_claim_request(const ClaimRecords::Record& claim);

// A claim with driver configuration gets its finalizer by a GET and a PUT in protobuf. The API
// server compares that configuration byte by byte, and JSON does not keep the bytes, so it would
// refuse a patch as a change to the spec.
HttpRequest fetch_verbatim_request(const ClaimRecords::Record& claim);
HttpRequest replace_verbatim_request(const ClaimRecords::Record& claim, std::string object);

struct NewAllocation {
  Shared<DeviceAllocation> chosen;
  ConditionsByDevice conditions;  // The binding conditions at the time of the choice.
  Millis chosen_at;
};

// Gives the claim `allocation` unless it has one, and reserves it for the pod.
HttpRequest reserve_claim_request(const ClaimRecords::Record& claim, const ClaimRecords& records,
                                  const NewAllocation& allocation, const std::string& pod_name,
                                  const std::string& pod_uid);
// Removes the pod from the claim's users, and leaves the allocation for the others.
HttpRequest unreserve_claim_request(const ClaimRecords::Record& claim, const std::string& pod_uid);

// Removes the claim's allocation and all of its users.
HttpRequest deallocate_claim_request(const ClaimRecords::Record& claim);

}  // namespace kerf
