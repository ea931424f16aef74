#include "infra/http/curl_transfer.h"

#include <algorithm>
#include <memory>

#include <absl/strings/match.h>

#include "base/error.h"

namespace kerf {
namespace {

std::string url_part(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  curl_url_get(url, part, &text, 0);
  std::string copy = text != nullptr ? text : "";
  curl_free(text);
  return copy;
}

}  // namespace

CurlTransfer::CurlTransfer(const HttpEndpoint& endpoint, const HttpRequest& request)
    : handle_(curl_easy_init()), wants_date_(request.wants_date) {
  KERF_CHECK(handle_ != nullptr);
  const bool is_to_the_server_itself = request.path == "*";
  set_address(endpoint, is_to_the_server_itself ? "" : request.path);
  if (is_to_the_server_itself) set(CURLOPT_REQUEST_TARGET, "*");
  set_tls(endpoint);
  if (request.method != "GET") set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  if (request.method != "GET" && request.method != "OPTIONS") {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    set(CURLOPT_COPYPOSTFIELDS, request.body.c_str());
  }
  for (const std::string& header : request.headers) {
    headers_ = curl_slist_append(headers_, header.c_str());
  }
  set(CURLOPT_HTTPHEADER, headers_);
  // Wait for an HTTP/2 connection that can be shared. Without TLS there is no HTTP/2, and the
  // request would wait for ever.
  if (endpoint.url.starts_with("https:")) set(CURLOPT_PIPEWAIT, 1L);
  // Freeing the default buffer of 64 KiB makes glibc merge its free lists after each request.
  set(CURLOPT_UPLOAD_BUFFERSIZE, 16'384L);
  set(CURLOPT_NOSIGNAL, 1L);
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_TCP_KEEPIDLE, 15L);
  set(CURLOPT_TCP_KEEPINTVL, 5L);
  set(CURLOPT_CONNECTTIMEOUT, 10L);
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout.count()));
  set(CURLOPT_ERRORBUFFER, error_.data());
  set(CURLOPT_PREREQFUNCTION, &CurlTransfer::on_connected);
  set(CURLOPT_PREREQDATA, this);
  set(CURLOPT_HEADERFUNCTION, &CurlTransfer::on_header);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, &CurlTransfer::on_bytes);
  set(CURLOPT_WRITEDATA, this);
}

CurlTransfer::~CurlTransfer() {
  curl_easy_cleanup(handle_);
  curl_slist_free_all(headers_);
  curl_slist_free_all(connect_to_);
}

void CurlTransfer::set_address(const HttpEndpoint& endpoint, const std::string& path) {
  const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> url(curl_url(), curl_url_cleanup);
  curl_url_set(url.get(), CURLUPART_URL, (endpoint.url + path).c_str(), 0);
  const std::string host = url_part(url.get(), CURLUPART_HOST);
  if (!endpoint.tls_server_name.empty()) {
    // libcurl verifies the certificate against the URL's host. So put the server name in the URL,
    // and redirect the connection to the real address.
    connect_to_ = curl_slist_append(nullptr, fmt::format("::{}:", host).c_str());
    set(CURLOPT_CONNECT_TO, connect_to_);
    curl_url_set(url.get(), CURLUPART_HOST, endpoint.tls_server_name.c_str(), 0);
  }
  set(CURLOPT_URL, url_part(url.get(), CURLUPART_URL).c_str());
  // As with kubectl, the environment's proxy does not apply to loopback addresses.
  const bool loopback = host == "localhost" || host == "[::1]" || host.starts_with("127.");
  if (loopback || !endpoint.proxy_url.empty()) set(CURLOPT_PROXY, endpoint.proxy_url.c_str());
}

void CurlTransfer::set_tls(const HttpEndpoint& endpoint) {
  const auto set_pem = [this](CURLoption option, std::string pem) {
    curl_blob blob{pem.data(), pem.size(), CURL_BLOB_COPY};
    if (!pem.empty()) set(option, &blob);
  };
  set_pem(CURLOPT_CAINFO_BLOB, endpoint.ca_pem);
  set_pem(CURLOPT_SSLCERT_BLOB, endpoint.client_certificate_pem);
  set_pem(CURLOPT_SSLKEY_BLOB, endpoint.client_key_pem);
  // The given certificate authority replaces the system's instead of adding to them.
  if (!endpoint.ca_pem.empty()) set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  if (endpoint.skip_verification) {
    set(CURLOPT_SSL_VERIFYPEER, 0L);
    set(CURLOPT_SSL_VERIFYHOST, 0L);
  }
}

int CurlTransfer::on_connected(void* context, char* /*remote_address*/, char* /*local_address*/,
                               int /*remote_port*/, int local_port) {
  static_cast<CurlTransfer*>(context)->local_port_ = local_port;
  return CURL_PREREQFUNC_OK;
}

std::size_t CurlTransfer::on_header(char* bytes, std::size_t size, std::size_t count,
                                    void* context) {
  auto& transfer = *static_cast<CurlTransfer*>(context);
  transfer.has_activity_ = true;
  constexpr absl::string_view kDate = "date:";
  if (transfer.wants_date_ && absl::StartsWithIgnoreCase({bytes, size * count}, kDate)) {
    const std::string value(bytes + kDate.size(), bytes + (size * count));
    if (const std::int64_t seconds = curl_getdate(value.c_str(), nullptr); seconds >= 0) {
      transfer.date_ = Millis(1000 * seconds);
    }
  }
  return size * count;
}

std::size_t CurlTransfer::on_bytes(char* bytes, std::size_t size, std::size_t count,
                                   void* context) {
  static_cast<CurlTransfer*>(context)->has_activity_ = true;
  std::string& received = static_cast<CurlTransfer*>(context)->received_;
  if (received.size() > HttpClient::kMaxBufferedBytes) return 0;
  received.append(bytes, size * count);
  return size * count;
}

int CurlTransfer::status() const {
  long code = 0;
  curl_easy_getinfo(handle_, CURLINFO_RESPONSE_CODE, &code);
  return static_cast<int>(code);
}

std::string CurlTransfer::take_whole_lines() {
  const std::size_t last = received_.rfind('\n');
  if (last == std::string::npos || status() != 200) return {};
  std::string lines = std::exchange(received_, received_.substr(last + 1));
  lines.resize(last + 1);
  return lines;
}

HttpResponse CurlTransfer::take_response(CURLcode outcome, bool is_a_stream) {
  // An API server closes the connection of an unauthenticated client, often before the body of its
  // 401 has been read.
  if (outcome != CURLE_OK && status() != 401) {
    return {.transport_error =
                error_.front() != '\0' ? error_.data() : curl_easy_strerror(outcome)};
  }
  curl_off_t seconds = 0;
  curl_easy_getinfo(handle_, CURLINFO_RETRY_AFTER, &seconds);
  return {.status = status(),
          .body = is_a_stream && status() == 200 ? std::string() : std::move(received_),
          .retry_after = Millis(1000 * std::clamp<curl_off_t>(seconds, 0, 60)),
          .date = date_};
}

}  // namespace kerf
