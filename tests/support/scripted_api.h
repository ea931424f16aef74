#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "k8s/client/api.h"

namespace kerf::test {

// An API server whose collections never change, and which fails as a test tells it to. It accepts
// every write and notes it, and ends each watch at its timeoutSeconds.
class ScriptedApi final : public Api {
 public:
  // By the collection's path: its objects as JSON, and the answer that replaces its lists and
  // watches, also those under way.
  std::map<std::string, std::vector<std::string>> objects;
  std::map<std::string, HttpResponse> faults;
  std::map<std::string, HttpResponse> watch_faults;

  HttpClient::CallId send(HttpRequest request, HttpClient::Callback on_done) override {
    log_.push_back(fmt::format("{} {} {}", request.on_line ? "WATCH" : request.method, request.path,
                               request.body));
    calls_[log_.size()] = {std::move(request), std::move(on_done), now_};
    return log_.size();
  }
  void cancel(HttpClient::CallId call_id) override { calls_.erase(call_id); }
  Millis now() const override { return now_; }

  // Calls `pump` ten times a second.
  void run_for(Millis time, const std::function<void()>& pump) {
    for (const Millis end = now_ + time; now_ < end; now_ += Millis(100)) {
      pump();
      for (const auto& [call_id, call] : std::map(calls_)) {
        const std::optional<HttpResponse> response = answer(call);
        if (response && calls_.erase(call_id) > 0) call.on_done(*response);
      }
    }
  }

  // How many requests so far have `text` in their "VERB PATH BODY". A watch's verb is WATCH.
  std::ptrdiff_t count(const std::string& text) const {
    return std::ranges::count_if(
        log_, [&text](const std::string& line) { return line.find(text) != std::string::npos; });
  }

 private:
  struct Call {
    HttpRequest request;
    HttpClient::Callback on_done;
    Millis sent_at;
  };

  std::optional<HttpResponse> answer(const Call& call) {
    const std::string& path = call.request.path;
    if (call.request.method != "GET") return HttpResponse{.status = 200, .body = "{}"};
    const std::string collection = path.substr(0, path.find('?'));
    if (faults.contains(collection)) return faults.at(collection);
    if (!call.request.on_line) {
      return HttpResponse{
          .status = 200,
          .body = fmt::format(R"({{"metadata":{{"resourceVersion":"7"}},"items":[{}]}})",
                              fmt::join(objects[collection], ","))};
    }
    if (watch_faults.contains(collection)) return watch_faults.at(collection);
    const std::string key = "timeoutSeconds=";
    const Millis lifetime = Millis(1000) * std::stol(path.substr(path.find(key) + key.size()));
    if (now_ < call.sent_at + lifetime) return std::nullopt;
    return HttpResponse{.status = 200};
  }

  Millis now_{1'000'000};
  std::vector<std::string> log_;
  std::map<HttpClient::CallId, Call> calls_;
};

}  // namespace kerf::test
