#include "k8s/client/write_queue.h"

#include <algorithm>

#include "base/backoff.h"

namespace kerf {

WriteQueue::~WriteQueue() {
  for (const auto& [number, call_id] : calls_in_flight_) api_->cancel(call_id);
}

void WriteQueue::push(HttpRequest request,
                      std::function<Verdict(const HttpResponse&)> on_response) {
  push({[request = std::move(request)] { return request; }, std::move(on_response)});
}

void WriteQueue::pump_up_to(std::size_t most) {
  const Millis now = api_->now();
  while (in_flight() < std::min(most, max_in_flight_) && not_before_ <= now) {
    if (!retries_.empty() && retries_.begin()->first <= now) {
      send(std::move(retries_.extract(retries_.begin()).mapped()));
    } else if (!unsent_.empty()) {
      Write write = std::move(unsent_.front());
      unsent_.pop_front();
      send(std::move(write));
    } else {
      return;
    }
  }
}

void WriteQueue::send(Write write) {
  auto request = write.prepare();
  if (!request) return;
  const std::uint64_t number = ++sent_;
  calls_in_flight_[number] =
      api_->send(std::move(*request),
                 [this, number, write = std::move(write)](const HttpResponse& response) mutable {
                   calls_in_flight_.erase(number);
                   on_response(std::move(write), response);
                 });
}

void WriteQueue::on_response(Write write, const HttpResponse& response) {
  const Millis now = api_->now();
  not_before_ = std::max(not_before_, now + response.retry_after);
  if (write.on_response(response) == Verdict::kDone) return;
  const Millis due = now + backoff_after(++write.failures);
  retries_.emplace(due, std::move(write));
}

bool is_final_refusal(const HttpResponse& response) {
  const int status = response.status;
  const bool is_transient = status == 401 || status == 408 || status == 409 || status == 429;
  return is_client_error(response) && !is_transient;
}

}  // namespace kerf
