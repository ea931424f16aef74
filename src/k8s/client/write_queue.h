#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>

#include "k8s/client/api.h"

namespace kerf {

// Sends writes to an API server in order, with a limit on how many are in flight, and retries with
// exponential backoff those that ask for it. A response with a Retry-After header, such as "429 Too
// Many Requests", pauses the whole queue for that long.
class WriteQueue {
 public:
  enum class Verdict : std::uint8_t { kDone, kTryAgain };

  struct Write {
    // Builds the request before each attempt, so that it is up to date. Returning no request drops
    // the write.
    std::function<std::optional<HttpRequest>()> prepare;
    // Handles the response to each attempt, and says whether to make another.
    std::function<Verdict(const HttpResponse&)> on_response;
    int failures = 0;
  };

  WriteQueue(Api& api, std::size_t max_in_flight) : api_(&api), max_in_flight_(max_in_flight) {}
  WriteQueue(const WriteQueue&) = delete;
  WriteQueue& operator=(const WriteQueue&) = delete;
  ~WriteQueue();

  void push(Write write) { unsent_.push_back(std::move(write)); }
  // Queues a write whose request is the same in every attempt.
  void push(HttpRequest request, std::function<Verdict(const HttpResponse&)> on_response);

  // Sends the retries that are due, and then new writes.
  void pump() { pump_up_to(max_in_flight_); }
  // Works like pump(), but starts nothing while `most` writes are in flight.
  void pump_up_to(std::size_t most);

  std::size_t in_flight() const { return calls_in_flight_.size(); }
  std::size_t unsent() const { return unsent_.size(); }
  std::size_t to_repeat() const { return retries_.size(); }
  bool is_idle() const { return in_flight() + unsent() + to_repeat() == 0; }

 private:
  void send(Write write);
  void on_response(Write write, const HttpResponse& response);

  Api* api_;
  std::size_t max_in_flight_;
  std::uint64_t sent_ = 0;
  std::map<std::uint64_t, HttpClient::CallId> calls_in_flight_;
  Millis not_before_;
  std::deque<Write> unsent_;
  std::multimap<Millis, Write> retries_;  // By the time at which each is due.
};

// Whether the API server certainly did not make the change, and would not if asked again.
bool is_final_refusal(const HttpResponse& response);

}  // namespace kerf
