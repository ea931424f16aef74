#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/units.h"

namespace kerf {

// Where a server is, and how to connect to it.
struct HttpEndpoint {
  std::string url;     // Scheme, host, and any port and path prefix.
  std::string ca_pem;  // If empty, the system's certificate authorities are trusted.
  std::string client_certificate_pem;
  std::string client_key_pem;
  std::string tls_server_name;  // The name to verify. If empty, the URL's host.
  std::string proxy_url;        // If empty, the environment's proxy is used.
  bool skip_verification = false;
};

struct HttpRequest {
  std::string method = "GET";
  std::string path;  // Escaped, with any query. "*" addresses the server itself.
  std::vector<std::string> headers;
  std::string body;
  Millis timeout{30'000};  // Zero means no timeout.
  // If set, the request is a stream: the body of a 200 response is passed here line by line as it
  // arrives.
  std::function<void(std::string_view)> on_line;
  bool wants_date = false;  // Whether to read the response's Date header.
};

struct HttpResponse {
  // 0 if no complete response arrived, in which case the server may or may not have acted.
  int status = 0;
  std::string body;
  std::string transport_error;
  Millis retry_after;
  // The connection stopped answering and was closed. The next request gets a new one.
  bool went_silent = false;
  std::optional<Millis> date;  // The server's time, in whole seconds. See HttpRequest::wants_date.

  bool ok() const { return status >= 200 && status < 300; }
};

// An asynchronous client that runs many requests to one server from one thread, over HTTP/2 where
// the server offers it. Callbacks run only inside poll(), and may send and cancel requests.
//
// When a connection has been silent for 20 seconds and does not answer a ping, every pending
// request fails, and later requests get new connections. A stream whose connection cannot be pinged
// is ended after 20 silent seconds, as if the server had ended it. See SilenceDetector.
class HttpClient {
 public:
  using CallId = std::uint64_t;
  using Callback = std::function<void(const HttpResponse&)>;

  // A request fails if its response body, or one line of a stream, is longer than this.
  static constexpr std::size_t kMaxBufferedBytes = std::size_t{1} << 30;

  // While this many requests other than streams are waiting, poll() reads the traffic in batches,
  // which delays a callback by kLongestPause at most.
  static constexpr int kBusyFrom = 8;
  static constexpr Millis kLongestPause{20};

  explicit HttpClient(HttpEndpoint endpoint);
  HttpClient(const HttpClient&) = delete;
  HttpClient& operator=(const HttpClient&) = delete;
  ~HttpClient();

  // Starts a request. `on_done` runs exactly once, unless the request is cancelled or the client is
  // destroyed.
  CallId send(HttpRequest request, Callback on_done);

  // Takes the place of send() for a request that cannot be sent. The next poll() reports `cause` as
  // its transport error.
  CallId fail(std::string cause, Callback on_done);

  // Sets the certificate that later requests present.
  void set_client_certificate(std::string certificate_pem, std::string key_pem);

  // Abandons a request. None of its callbacks runs afterwards.
  void cancel(CallId call_id);

  // Waits up to `timeout` for traffic, and runs the callbacks that are due.
  void poll(Millis timeout);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Percent-encodes `text` for use as one path segment or query value.
std::string url_escape(std::string_view text);
std::string url_unescape(const std::string& text);

}  // namespace kerf
