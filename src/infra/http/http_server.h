#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"

namespace kerf {

// A request that an HttpServer has received. The views are valid only while the handler runs.
struct HttpCall {
  std::string_view method;
  std::string_view path;  // Without its query.
  std::string_view body;
  std::string_view query;
  std::string_view host;           // The Host header.
  std::string_view authorization;  // The Authorization header.

  // Returns the unescaped value of a query parameter, or "" if it is absent.
  std::string parameter(std::string_view name) const;
};

// A handler's response. `type` is its Content-Type.
struct TextReply {
  unsigned status = 200;
  std::string body;
  std::string_view type = "text/plain; charset=utf-8";
  std::vector<std::pair<const char*, const char*>> headers;
};

// An HTTP/1.1 server that answers requests on its own thread until it is destroyed. It serves up to
// 256 connections at once, and allows each request 10 seconds and 8 KiB of headers.
class HttpServer {
 public:
  // The handler runs on the server's thread.
  using Handler = std::function<TextReply(const HttpCall&)>;

  struct Options {
    // HOST:PORT. An empty host means every IPv4 and IPv6 address. Port 0 means any free port.
    std::string address;
    bool tls = false;  // If set, connections are dropped until set_certificate() succeeds.
    std::size_t max_body_bytes = 0;
  };

  static Result<HttpServer> start(const Options& options, Handler handler);

  HttpServer(HttpServer&&) noexcept;
  HttpServer& operator=(HttpServer&&) noexcept;
  ~HttpServer();

  unsigned port() const;

  // Sets the certificate for new connections. On failure, the previous certificate stays in use.
  Result<> set_certificate(const std::string& chain_pem, const std::string& key_pem);

 private:
  class Listener;
  explicit HttpServer(std::unique_ptr<Listener> listener);

  std::unique_ptr<Listener> listener_;
};

}  // namespace kerf
