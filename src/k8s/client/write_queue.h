#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>

#include "k8s/client/api.h"

namespace kerf {

// Sends writes to an API server in order, a limited number at a time, and repeats those that ask
// for it, with growing pauses. After "429 Too Many Requests" the whole queue waits as told.
class WriteQueue {
 public:
  enum class Verdict : std::uint8_t { kDone, kTryAgain };

  struct Write {
    // Called before each attempt, so that it sends what is true by then; nothing drops the write.
    std::function<std::optional<HttpRequest>()> prepare;
    std::function<Verdict(const HttpResponse&)> on_response;
    int failures = 0;
  };

  WriteQueue(Api& api, std::size_t max_in_flight) : api_(&api), max_in_flight_(max_in_flight) {}
  WriteQueue(const WriteQueue&) = delete;
  WriteQueue& operator=(const WriteQueue&) = delete;
  ~WriteQueue();

  void push(Write write) { unsent_.push_back(std::move(write)); }

  // Sends what is due.
  void pump();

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
  std::multimap<Millis, Write> retries_;
};

// Whether the server certainly did not make the change, and would not if asked again.
bool is_final_refusal(const HttpResponse& response);

}  // namespace kerf
