#include "net/http_client.h"

#include <map>
#include <optional>

#include <absl/strings/ascii.h>
#include <curl/curl.h>

#include "base/error.h"
#include "net/curl_transfer.h"

namespace kerf {

struct HttpClient::State {
  struct Pending {
    Pending(const HttpEndpoint& endpoint, HttpRequest request, Callback callback)
        : on_line(std::move(request.on_line)),
          on_done(std::move(callback)),
          transfer(endpoint, request) {}

    std::function<void(std::string_view)> on_line;
    Callback on_done;
    CurlTransfer transfer;
    std::optional<CURLcode> outcome;
  };

  void forget(Ticket ticket) {
    const auto entry = pending.find(ticket);
    if (entry == pending.end()) return;
    curl_multi_remove_handle(multi, entry->second->transfer.handle());
    pending.erase(entry);
  }

  void note_outcomes() {
    int left = 0;
    while (const CURLMsg* message = curl_multi_info_read(multi, &left)) {
      for (auto& [ticket, request] : pending) {
        if (request->transfer.handle() == message->easy_handle) {
          request->outcome = message->data.result;
        }
      }
    }
  }

  void deliver(Ticket ticket, Pending& request) {
    if (request.on_line) {
      const std::string lines = request.transfer.take_whole_lines();
      for (std::string_view rest = lines; !rest.empty() && pending.contains(ticket);) {
        const std::string_view line = rest.substr(0, rest.find('\n'));
        rest.remove_prefix(line.size() + 1);
        if (!line.empty()) request.on_line(line);
      }
    }
    if (!request.outcome || !pending.contains(ticket)) return;
    const HttpResponse response = request.transfer.take_response(*request.outcome);
    forget(ticket);
    request.on_done(response);
  }

  HttpEndpoint endpoint;
  CURLM* multi = nullptr;
  // Shared, so that a request outlives a callback that cancels it.
  std::map<Ticket, std::shared_ptr<Pending>> pending;
  Ticket last_ticket = 0;
};

HttpClient::HttpClient(HttpEndpoint endpoint) : state_(std::make_unique<State>()) {
  KERF_CHECK(curl_global_init(CURL_GLOBAL_DEFAULT) == CURLE_OK);
  state_->endpoint = std::move(endpoint);
  state_->multi = curl_multi_init();
  KERF_CHECK(state_->multi != nullptr);
}

HttpClient::~HttpClient() {
  while (!state_->pending.empty()) state_->forget(state_->pending.begin()->first);
  curl_multi_cleanup(state_->multi);
  curl_global_cleanup();
}

HttpClient::Ticket HttpClient::send(HttpRequest request, Callback on_done) {
  auto pending =
      std::make_shared<State::Pending>(state_->endpoint, std::move(request), std::move(on_done));
  KERF_CHECK(curl_multi_add_handle(state_->multi, pending->transfer.handle()) == CURLM_OK);
  state_->pending.emplace(++state_->last_ticket, std::move(pending));
  return state_->last_ticket;
}

void HttpClient::set_client_certificate(std::string certificate_pem, std::string key_pem) {
  state_->endpoint.client_certificate_pem = std::move(certificate_pem);
  state_->endpoint.client_key_pem = std::move(key_pem);
}

void HttpClient::cancel(Ticket ticket) { state_->forget(ticket); }

void HttpClient::poll(Millis patience) {
  int running = 0;
  curl_multi_poll(state_->multi, nullptr, 0, static_cast<int>(patience.count()), nullptr);
  curl_multi_perform(state_->multi, &running);
  state_->note_outcomes();
  // A copy, as callbacks change the map.
  for (const auto& [ticket, request] : std::map(state_->pending)) state_->deliver(ticket, *request);
}

std::string url_unescape(const std::string& text) {
  int size = 0;
  const std::unique_ptr<char, decltype(&curl_free)> plain(
      curl_easy_unescape(nullptr, text.c_str(), 0, &size), curl_free);
  return plain ? std::string(plain.get(), static_cast<std::size_t>(size)) : text;
}

std::string url_escape(std::string_view text) {
  std::string escaped;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = absl::ascii_isalnum(byte) || c == '-' || c == '.' || c == '_';
    escaped += plain ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return escaped;
}

}  // namespace kerf
