#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/error.h"

namespace kerf {

struct HttpCall {
  std::string_view method;
  std::string_view path;  // Without its query.
  std::string_view body;
  std::string_view query;
  std::string_view host;  // These two are headers.
  std::string_view authorization;

  // Of the query, unescaped. Empty if there is none.
  std::string parameter(std::string_view name) const;
};

struct TextReply {
  unsigned status = 200;
  std::string body;
  std::string_view type = "text/plain; charset=utf-8";
  std::vector<std::pair<const char*, const char*>> headers;
};

// Answers requests on a thread of its own, until it is destroyed. It serves up to 256 connections
// at once, and gives each request 10 seconds and 8 KiB of header.
class HttpServer {
 public:
  // It runs on the server's thread.
  using Handler = std::function<TextReply(const HttpCall&)>;

  struct Options {
    // HOST:PORT. No host means every address, of IPv4 and of IPv6. Port 0 means any free port.
    std::string address;
    bool tls = false;  // Connections are then dropped until there is a certificate.
    std::size_t max_body_bytes = 0;
  };

  static Result<HttpServer> start(const Options& options, Handler handler);

  HttpServer(HttpServer&&) noexcept;
  HttpServer& operator=(HttpServer&&) noexcept;
  ~HttpServer();

  unsigned port() const;

  // For the connections from now on. If it fails, the last certificate stays.
  Result<> set_certificate(const std::string& chain_pem, const std::string& key_pem);

 private:
  class Listener;
  explicit HttpServer(std::unique_ptr<Listener> listener);

  std::unique_ptr<Listener> listener_;
};

}  // namespace kerf
