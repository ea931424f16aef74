#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

namespace kerf {

struct HttpEndpoint {
  std::string url;     // Scheme, host, and any port and path prefix.
  std::string ca_pem;  // Empty: the system's authorities.
  std::string client_certificate_pem;
  std::string client_key_pem;
  std::string tls_server_name;  // Empty: the URL's host.
  std::string proxy_url;        // Empty: as the environment says.
  bool skip_verification = false;
};

struct HttpRequest {
  std::string method = "GET";
  std::string path;  // With any query, escaped. "*" means the server itself.
  std::vector<std::string> headers;
  std::string body;
  Millis timeout{30'000};  // Zero means none.
  // If set, a 200 response is passed here line by line as it arrives.
  std::function<void(std::string_view)> on_line;
};

struct HttpResponse {
  int status = 0;  // 0 if no whole response came, and then the server may or may not have acted.
  std::string body;
  std::string transport_error;
  Millis retry_after;
  bool went_silent = false;  // Its connection was given up, and the next request gets a new one.

  bool ok() const { return status >= 200 && status < 300; }
};

// Many requests at once to one server, from one thread, over HTTP/2 where it is offered.
// Callbacks run only inside poll(), and may send and cancel.
//
// When a connection has been silent for 20 seconds and does not answer a ping, every request fails
// and later ones get new connections. A stream whose connection cannot be pinged is ended after 20
// quiet seconds, as if the server had ended it. See SilenceDetector.
class HttpClient {
 public:
  using CallId = std::uint64_t;
  using Callback = std::function<void(const HttpResponse&)>;

  // A request fails if its body, or one line of a stream, is longer.
  static constexpr std::size_t kMaxBufferedBytes = std::size_t{1} << 30;

  explicit HttpClient(HttpEndpoint endpoint);
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  CallId send(HttpRequest request, Callback on_done);

  // Stands in for a request that cannot be sent. It fails in the next poll(), with this `cause`.
  CallId fail(std::string cause, Callback on_done);

  // For the requests from now on.
  void set_client_certificate(std::string certificate_pem, std::string key_pem);

  // No callback of that request runs after this.
  void cancel(CallId call_id);

  // Waits for traffic, no longer than `patience`, and runs the callbacks that are due.
  void poll(Millis patience);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// `text` as one path segment or query value.
std::string url_escape(std::string_view text);
std::string url_unescape(const std::string& text);

}  // namespace kerf
