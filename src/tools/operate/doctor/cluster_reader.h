#pragma once

#include <functional>
#include <string>
#include <vector>

#include "k8s/client/api_client.h"
#include "k8s/json/json.h"
#include "tools/operate/doctor/rights.h"

namespace kerf::doctor {

// The requests that a survey is made of. None of them changes the cluster.
class ClusterReader {
 public:
  using Visitor = std::function<void(const Json& object)>;

  explicit ClusterReader(ApiClient& api) : api_(&api) {}

  // These two succeed without a call of `visit` if the object or its kind does not exist.
  Result<> get(const std::string& path, const Visitor& visit);
  // `query` is escaped, and may be empty.
  Result<> list(const std::string& path, const std::string& query, const Visitor& visit);

  // Which of `rights` a service account lacks. With no `account`, which ones the caller lacks.
  Result<MissingRights> missing_among(const std::vector<Right>& rights,
                                      const std::string& name_space = "",
                                      const std::string& account = "");

  // Creates a pod with a GPU share as a dry run, which takes it through admission and stores
  // nothing.
  Result<WebhookDryRun> try_webhook(const std::string& name_space);

  // Waits for up to a Lease's duration, to see whether it is renewed.
  Result<Leader> observe_leader(const std::string& name_space, const std::string& lease);

 private:
  ApiClient* api_;
};

}  // namespace kerf::doctor
