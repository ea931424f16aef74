#pragma once

#include <string>
#include <string_view>

#include "base/error.h"
#include "infra/http/http_client.h"
#include "k8s/json/json.h"

namespace kerf {

// The interface through which all of Kerf's control loops reach an API server and a clock, so that
// a test can simulate both. ApiClient is the real one.
class Api {
 public:
  Api() = default;
  Api(const Api&) = delete;
  Api& operator=(const Api&) = delete;
  virtual ~Api() = default;

  // Starts a request. `on_done` runs later, and never inside a call to this interface.
  virtual HttpClient::CallId send(HttpRequest request, HttpClient::Callback on_done) = 0;
  // Abandons a request, whose callbacks then never run. The server may still apply it.
  virtual void cancel(HttpClient::CallId call_id) = 0;

  // Returns the time since 1970. Unlike the wall clock, it never goes backwards.
  virtual Millis now() const = 0;
};

// Builds a POST or a PUT with a JSON `body`.
HttpRequest json_request(std::string method, std::string path, std::string body);
// Builds a PATCH whose `body` is a JSON merge patch.
HttpRequest merge_patch(std::string path, std::string body);
// Builds a strategic merge patch, which merges lists by their keys instead of replacing them.
HttpRequest strategic_merge_patch(std::string path, std::string body);

// Tells the API server to give up on a write after `timeout`. The client waits a second longer, in
// order to hear the outcome. REQUIRES: the request's path has no query.
void set_server_timeout(HttpRequest& request, Millis timeout);

// Builds a call to the Eviction API, which honours disruption budgets. The call evicts only the pod
// with this UID, and never a later pod of the same name. Every eviction in Kerf is built here.
HttpRequest eviction_request(std::string_view name_space, std::string_view name,
                             std::string_view uid);

// Returns a path such as /api/v1/namespaces/NAMESPACE/pods/NAME, or without `name` the
// collection's.
std::string path_in_namespace(std::string_view name_space, std::string_view resource,
                              std::string_view name = {}, std::string_view group = "api/v1");

// Whether a read that got this response is worth repeating after its `retry_after`, because the
// server is busy or the connection has just been replaced.
bool is_retryable(const HttpResponse& response);
// How many times a command repeats such a read. kubectl has the same limit.
inline constexpr int kMaxRetries = 10;

// Returns what went wrong, in the server's own words if it gave any.
std::string describe_failure(const HttpResponse& response);
// Fails with describe_failure() unless the response is a success.
Result<> check_response(const HttpResponse& response);
// Works like check_response(), and then parses the body into `document`.
Result<Json> parse_response(const HttpResponse& response, JsonDocument& document);

// Whether the status is 4xx, so that the server certainly did not make the change. After any other
// failure, the change may have been made, or may yet be.
bool is_client_error(const HttpResponse& response);

}  // namespace kerf
