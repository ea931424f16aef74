#include "infra/http/http_client.h"

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <thread>

#include <absl/strings/ascii.h>
#include <curl/curl.h>

#include "base/clock.h"
#include "base/error.h"
#include "infra/http/curl_transfer.h"
#include "infra/http/silence_detector.h"

namespace kerf {

struct HttpClient::State {
  struct Pending {
    std::function<void(std::string_view)> on_line;
    Callback on_done;
    std::unique_ptr<CurlTransfer> transfer;  // Null if the request was never sent.
    std::optional<HttpResponse> response;    // Set once the request has ended.
    Millis started_at = steady_now();
  };

  CallId start(HttpRequest request, Callback on_done) {
    auto transfer = std::make_unique<CurlTransfer>(endpoint, request);
    KERF_CHECK(curl_multi_add_handle(multi, transfer->handle()) == CURLM_OK);
    return add({std::move(request.on_line), std::move(on_done), std::move(transfer)});
  }

  CallId add(Pending request) {
    pending.emplace(++last_call_id, std::make_shared<Pending>(std::move(request)));
    return last_call_id;
  }

  // libcurl ignores a handle that has been removed already.
  void detach(const Pending& request) const {
    if (request.transfer) curl_multi_remove_handle(multi, request.transfer->handle());
  }

  void forget(CallId call_id) {
    const auto entry = pending.find(call_id);
    if (entry == pending.end()) return;
    detach(*entry->second);
    pending.erase(entry);
  }

  // Stores the responses of finished transfers. Returns whether any request timed out without
  // receiving a status.
  bool note_outcomes() {
    bool has_timed_out = false;
    int left = 0;
    while (const CURLMsg* message = curl_multi_info_read(multi, &left)) {
      for (auto& [call_id, request] : pending) {
        CurlTransfer* transfer = request->transfer.get();
        if (transfer == nullptr || transfer->handle() != message->easy_handle) continue;
        const CURLcode outcome = message->data.result;
        has_timed_out |= outcome == CURLE_OPERATION_TIMEDOUT && transfer->status() == 0;
        request->response = transfer->take_response(outcome, request->on_line != nullptr);
        if (!request->on_line) last_round_trip = steady_now() - request->started_at;
      }
    }
    return has_timed_out;
  }

  void check_connections(bool has_timed_out) {
    const auto has_ended = [](const auto& entry) { return entry.second->response.has_value(); };
    // With nothing in flight, replacing the connections costs nothing, and the caller may not poll
    // for long enough to see a ping answered.
    if (has_timed_out && std::ranges::all_of(pending, has_ended)) {
      replace_connections();
      return;
    }
    if (has_timed_out) silence.suspect();
    int ping_port = 0;
    if (const auto entry = pending.find(ping); entry != pending.end()) {
      ping_port = entry->second->transfer->local_port();
      if (has_ended(*entry)) silence.note_ping_ended();
    }

    SilenceDetector::Traffic traffic;
    for (const auto& [call_id, request] : pending) {
      CurlTransfer* transfer = request->transfer.get();
      if (transfer != nullptr && transfer->local_port() != 0) {
        traffic[transfer->local_port()] |= transfer->take_activity();
      }
    }
    const SilenceDetector::Verdict verdict = silence.judge(steady_now(), traffic, ping_port);
    if (verdict.is_dead) {
      replace_connections();
      return;
    }
    for (const int port : verdict.untestable) end_streams_on(port);
    if (verdict.send_ping) send_ping();
  }

  // libcurl cannot send an HTTP/2 PING on a connection that is in use. `OPTIONS *` is HTTP's own
  // ping, and an API server answers it before it authenticates, audits or queues a request.
  void send_ping() {
    ping = start({.method = "OPTIONS", .path = "*", .timeout = Millis()},
                 [](const HttpResponse& /*response*/) {});
    int running = 0;
    curl_multi_perform(multi, &running);  // Send it at once: its timeout has started.
  }

  void end_streams_on(int port) {
    for (auto& [call_id, request] : pending) {
      if (!request->on_line || request->response || request->transfer->local_port() != port) {
        continue;
      }
      request->response =
          request->transfer->status() == 200 ? HttpResponse{.status = 200} : silent_response();
    }
  }

  // The connections belong to the multi handle, and close with it.
  void replace_connections() {
    for (auto& [call_id, request] : pending) {
      detach(*request);
      if (!request->response) request->response = silent_response();
    }
    curl_multi_cleanup(std::exchange(multi, curl_multi_init()));
    KERF_CHECK(multi != nullptr);
    silence = {};
  }

  // Returns how long to let responses gather before reading them. libcurl visits every request on
  // each pass, so a pass for each response would take much of a busy client's time. The pause is a
  // part of the time that a request takes anyway, and there is none unless many are waiting.
  Millis time_to_gather() const {
    const auto waiting = std::ranges::count_if(
        pending, [](const auto& entry) { return entry.second->on_line == nullptr; });
    if (waiting < kBusyFrom) return {};
    return std::min(Millis(last_round_trip.count() / 3), kLongestPause);
  }

  // Whether libcurl has work that waits for no traffic, such as a new request.
  bool has_work() const {
    long due_in = -1;
    return curl_multi_timeout(multi, &due_in) == CURLM_OK && due_in == 0;
  }

  // Sends and receives. One pass may leave work, since the requests share a connection.
  void perform() const {
    constexpr int kMostPasses = 8;
    int running = 0;
    for (int pass = 0; pass == 0 || (pass < kMostPasses && has_work()); ++pass) {
      curl_multi_perform(multi, &running);
    }
  }

  static HttpResponse silent_response() {
    return {.transport_error = "the connection went silent, and was closed", .went_silent = true};
  }

  void deliver(CallId call_id, Pending& request) {
    if (request.on_line) {
      const std::string lines = request.transfer->take_whole_lines();
      for (std::string_view rest = lines; !rest.empty() && pending.contains(call_id);) {
        const std::string_view line = rest.substr(0, rest.find('\n'));
        rest.remove_prefix(line.size() + 1);
        if (!line.empty()) request.on_line(line);
      }
    }
    if (!request.response || !pending.contains(call_id)) return;
    forget(call_id);
    request.on_done(*request.response);
  }

  HttpEndpoint endpoint;
  CURLM* multi = nullptr;
  // Shared, so that a request outlives a callback that cancels it.
  std::map<CallId, std::shared_ptr<Pending>> pending;
  CallId last_call_id = 0;
  SilenceDetector silence;
  Millis last_round_trip;  // How long the last request took that was not a stream.
  CallId ping = 0;         // The most recent ping.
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

HttpClient::CallId HttpClient::send(HttpRequest request, Callback on_done) {
  return state_->start(std::move(request), std::move(on_done));
}

HttpClient::CallId HttpClient::fail(std::string cause, Callback on_done) {
  return state_->add({.on_done = std::move(on_done),
                      .response = HttpResponse{.transport_error = std::move(cause)}});
}

void HttpClient::set_client_certificate(std::string certificate_pem, std::string key_pem) {
  state_->endpoint.client_certificate_pem = std::move(certificate_pem);
  state_->endpoint.client_key_pem = std::move(key_pem);
}

void HttpClient::cancel(CallId call_id) { state_->forget(call_id); }

void HttpClient::poll(Millis timeout) {
  if (const Millis pause = std::min(state_->time_to_gather(), timeout); pause > Millis()) {
    if (state_->has_work()) state_->perform();
    std::this_thread::sleep_for(std::chrono::milliseconds(pause.count()));
  } else {
    curl_multi_poll(state_->multi, nullptr, 0, static_cast<int>(timeout.count()), nullptr);
  }
  state_->perform();
  state_->check_connections(state_->note_outcomes());
  // Iterate over a copy, because callbacks change the map.
  std::vector<std::pair<CallId, std::shared_ptr<State::Pending>>> due_now;
  for (const auto& entry : state_->pending) {
    const State::Pending& request = *entry.second;
    if (request.response || (request.on_line && request.transfer->has_received())) {
      due_now.emplace_back(entry);
    }
  }
  for (const auto& [call_id, request] : due_now) state_->deliver(call_id, *request);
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
