#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include <fmt/format.h>

#include "base/text.h"
#include "k8s/client/api.h"

namespace kerf::test {

// An API server whose collections never change, and which fails as a test tells it to. It records
// every request, and ends each watch at its timeoutSeconds.
class ScriptedApi final : public Api {
 public:
  // The objects of each collection as JSON, by the collection's path.
  std::map<std::string, std::vector<std::string>> objects;
  // The answer to every list and watch of a collection, including those in flight, by its path.
  std::map<std::string, HttpResponse> faults;
  // The answer to every watch of a collection, by its path. Lists still succeed.
  std::map<std::string, HttpResponse> watch_faults;
  // The answer to every write of a subresource, such as "pods/eviction". Other writes succeed.
  std::map<std::string, HttpResponse> write_faults;
  // The subresources to which a write has succeeded.
  std::set<std::string> written;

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

  HttpResponse answer_write(const std::string& path) {
    const std::vector<std::string> parts = split_list(path, '/');
    const std::string subresource =
        parts.back() == "events" ? parts.back() : parts.at(parts.size() - 3) + '/' + parts.back();
    if (write_faults.contains(subresource)) return write_faults.at(subresource);
    written.insert(subresource);
    return {.status = 200, .body = "{}"};
  }

  std::optional<HttpResponse> answer(const Call& call) {
    const std::string& path = call.request.path;
    const std::string collection = path.substr(0, path.find('?'));
    if (call.request.method != "GET") return answer_write(collection);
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
