#pragma once

#include <array>
#include <string>
#include <utility>

#include <curl/curl.h>

#include "infra/http/http_client.h"

namespace kerf {

// One request of an HttpClient: a libcurl easy handle, and the memory that the handle points to.
class CurlTransfer {
 public:
  CurlTransfer(const HttpEndpoint& endpoint, const HttpRequest& request);
  CurlTransfer(const CurlTransfer&) = delete;
  CurlTransfer& operator=(const CurlTransfer&) = delete;
  ~CurlTransfer();

  CURL* handle() const { return handle_; }

  // Returns the local port of the request's connection, or 0 until it is connected.
  int local_port() const { return local_port_; }
  // Returns whether any part of the response has arrived since the last call.
  bool take_activity() { return std::exchange(has_activity_, false); }
  // Returns the response's status code, or 0 until that has arrived.
  int status() const;

  // Whether any bytes of the body wait to be taken.
  bool has_received() const { return !received_.empty(); }
  // Removes and returns the complete lines received so far. The result is empty unless the status
  // is 200.
  std::string take_whole_lines();
  // Returns the response of a finished transfer. The body of a successful stream is left for
  // take_whole_lines().
  HttpResponse take_response(CURLcode outcome, bool is_a_stream);

 private:
  template <typename Value>
  void set(CURLoption option, Value value) {
    curl_easy_setopt(handle_, option, value);
  }

  void set_address(const HttpEndpoint& endpoint, const std::string& path);
  void set_tls(const HttpEndpoint& endpoint);
  static int on_connected(void* context, char* remote_address, char* local_address, int remote_port,
                          int local_port);
  static std::size_t on_header(char* bytes, std::size_t size, std::size_t count, void* context);
  static std::size_t on_bytes(char* bytes, std::size_t size, std::size_t count, void* context);

  CURL* handle_;
  bool wants_date_;
  std::optional<Millis> date_;
  curl_slist* headers_ = nullptr;
  curl_slist* connect_to_ = nullptr;
  int local_port_ = 0;
  bool has_activity_ = false;
  std::string received_;
  std::array<char, CURL_ERROR_SIZE> error_{};
};

}  // namespace kerf
