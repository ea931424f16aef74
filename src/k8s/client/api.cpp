#include "k8s/client/api.h"

#include "base/json_output.h"

namespace kerf {

HttpRequest json_request(std::string method, std::string path, std::string body) {
  return {std::move(method), std::move(path), {"Content-Type: application/json"}, std::move(body)};
}

HttpRequest merge_patch(std::string path, std::string body) {
  return {
      "PATCH", std::move(path), {"Content-Type: application/merge-patch+json"}, std::move(body)};
}

HttpRequest strategic_merge_patch(std::string path, std::string body) {
  return {"PATCH",
          std::move(path),
          {"Content-Type: application/strategic-merge-patch+json"},
          std::move(body)};
}

void set_server_timeout(HttpRequest& request, Millis timeout) {
  request.path += fmt::format("?timeout={}ms", timeout.count());
  request.timeout = timeout + Millis(1000);
}

HttpRequest eviction_request(std::string_view name_space, std::string_view name,
                             std::string_view uid) {
  const JsonValue eviction = {{"apiVersion", "policy/v1"},
                              {"kind", "Eviction"},
                              {"metadata", {{"name", name}}},
                              {"deleteOptions", {{"preconditions", {{"uid", uid}}}}}};
  return json_request("POST", path_in_namespace(name_space, "pods", name) + "/eviction",
                      to_json_text(eviction));
}

std::string path_in_namespace(std::string_view name_space, std::string_view resource,
                              std::string_view name, std::string_view group) {
  return fmt::format("/{}/namespaces/{}/{}{}{}", group, url_escape(name_space), resource,
                     name.empty() ? "" : "/", url_escape(name));
}

bool is_retryable(const HttpResponse& response) {
  return response.status == 429 || (response.status >= 500 && response.retry_after > Millis()) ||
         response.went_silent;
}

std::string describe_failure(const HttpResponse& response) {
  if (response.status == 0) return response.transport_error;
  JsonDocument document;
  const auto status = document.parse(response.body);
  const std::string message = status ? (*status)["message"].text() : response.body;
  std::size_t size = std::min<std::size_t>(message.size(), 500);
  // The cut must not split a UTF-8 character.
  while (size > 0 && (message[size] & 0xc0) == 0x80) --size;
  return fmt::format("HTTP {}: {}", response.status, message.substr(0, size));
}

Result<> check_response(const HttpResponse& response) {
  return response.ok() ? Result<>() : failed("{}", describe_failure(response));
}

Result<Json> parse_response(const HttpResponse& response, JsonDocument& document) {
  KERF_TRY(check_response(response));
  const auto object = document.parse(response.body);
  if (!object) return failed("the answer is not JSON: {}", object.error().cause);
  return *object;
}

bool is_client_error(const HttpResponse& response) {
  return response.status >= 400 && response.status < 500;
}

}  // namespace kerf
