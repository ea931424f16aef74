#pragma once

#include <string>
#include <string_view>

#include "infra/http/http_client.h"

namespace kerf {

// The one door through which a driver reaches an API server and a clock, so that a test can put a
// simulated world behind it. Callbacks never run inside these calls.
class Api {
 public:
  Api() = default;
  Api(const Api&) = delete;
  Api& operator=(const Api&) = delete;
  virtual ~Api() = default;

  virtual HttpClient::CallId send(HttpRequest request, HttpClient::Callback on_done) = 0;
  virtual void cancel(HttpClient::CallId call_id) = 0;

  // Since 1970, but it never goes backwards.
  virtual Millis now() const = 0;
};

// POST and PUT with a JSON `body`, and a merge patch.
HttpRequest json_request(std::string method, std::string path, std::string body);
HttpRequest merge_patch(std::string path, std::string body);

// Through the Eviction API, which heeds disruption budgets, and only of the pod with this UID.
HttpRequest eviction_request(std::string_view name_space, std::string_view name,
                             std::string_view uid);

// Such as /api/v1/namespaces/NAMESPACE/pods/NAME. With no name, the collection.
std::string path_in_namespace(std::string_view name_space, std::string_view resource,
                              std::string_view name = {}, std::string_view group = "api/v1");

// Whether a read that was answered so is worth repeating, after `retry_after`: the server is busy,
// or the connection has just been replaced.
bool is_retryable(const HttpResponse& response);
// How often a command repeats such a read, which is as often as kubectl does.
inline constexpr int kMaxRetries = 10;

// What went wrong, in the server's own words if it gave any.
std::string describe_failure(const HttpResponse& response);

}  // namespace kerf
