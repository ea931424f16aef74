#pragma once

#include <functional>
#include <string>
#include <vector>

#include "k8s/client/api_client.h"
#include "k8s/json/json.h"
#include "tools/operate/doctor/rights.h"

namespace kerf::doctor {

// Makes the API requests from which a Survey is built. None of them changes the cluster.
class ClusterReader {
 public:
  using Visitor = std::function<void(const Json& object)>;

  explicit ClusterReader(ApiClient& api) : api_(&api) {}

  // Calls `visit` with the object. If it or its kind does not exist, this succeeds without a call.
  Result<> get(const std::string& path, const Visitor& visit);
  // Calls `visit` for each item, page by page. A kind that does not exist has no items. `query`
  // must already be escaped, and may be empty.
  Result<> list(const std::string& path, const std::string& query, const Visitor& visit);

  // Returns those of `rights` that a service account lacks, or that the caller lacks if `account`
  // is empty.
  Result<MissingRights> missing_among(const std::vector<Right>& rights,
                                      const std::string& name_space = "",
                                      const std::string& account = "");

  // Creates a pod with a GPU share as a server-side dry run, which takes it through admission and
  // stores nothing.
  Result<WebhookDryRun> try_webhook(const std::string& name_space);

  // Watches a Lease for up to its duration, or at most 30 seconds, to see whether it is renewed.
  Result<Leader> observe_leader(const std::string& name_space, const std::string& lease);

 private:
  ApiClient* api_;
};

}  // namespace kerf::doctor
