#include "support/fault_simulation/faulty_network.h"

#include <algorithm>
#include <array>
#include <span>
#include <utility>

namespace kerf::test {

void FaultyNetwork::advance(Millis time) {
  has_run_ = true;
  now_ += time;
  store_.run_nodes(now_);
  while (!scheduled_.empty() && scheduled_.begin()->first <= now_) {
    scheduled_.extract(scheduled_.begin()).mapped()();
  }
}

void FaultyNetwork::heal() {
  // By then every delayed request has arrived, and every stalled watch and frozen process goes on.
  constexpr Millis kLongestFault{45'000};
  if (std::exchange(healed_, true)) return;
  store_.set_reliable_from(has_run_ ? now_ + kLongestFault : now_);
}

HttpClient::CallId FaultyConnection::send(HttpRequest request, HttpClient::Callback on_done) {
  const Millis deadline = now() + request.timeout;
  const auto call = std::make_shared<Call>(Call{std::move(request), std::move(on_done), deadline});
  const std::string& path = call->request.path;
  if (call->request.on_line) {
    call->collection = path.substr(0, path.find('?'));
    call->next_change = std::stoul(Parameter(path, "resourceVersion")) - 1;
    call->ends_at = now() + (Millis(1000) * std::stol(Parameter(path, "timeoutSeconds")));
  } else {
    dispatch(call);
  }
  calls_[++last_call_id_] = call;
  return last_call_id_;
}

void FaultyConnection::dispatch(const std::shared_ptr<Call>& call) {
  FaultyNetwork& network = *network_;
  const bool is_bind = call->request.path.find("timeout=") != std::string::npos;
  const int risk = is_bind ? 100 : 15;
  if (network.is_down() || network.fault(risk)) {
    constexpr std::array kStatuses = {0, 401, 403, 429, 500, 503};
    const int status =
        network.is_down() ? 0 : kStatuses[static_cast<std::size_t>(network.below(6))];
    call->response = {.status = status, .retry_after = Millis(status == 429 ? 1000 : 0)};
    return;
  }
  if (is_bind && network.fault(risk / 2)) return;
  // The server keeps to a bind's timeout. Only the fence stops one that was sent late, as by a
  // process that froze in mid-call.
  const int longest = is_bind && network.is_fenced() ? 40'000 : 4000;
  const Millis delay(network.fault(2 * risk) ? network.below(longest) : 0);
  const bool loses_reply = network.fault(risk);
  if (loses_reply && network.chance(500)) call->response = {.status = 504};
  network.at(now() + delay, [&network, call, loses_reply] {
    HttpResponse response = network.store().handle(call->request);
    if (loses_reply && !call->response) response = {};
    if (!call->response) call->response = std::move(response);
  });
}

void FaultyConnection::feed_watch(HttpClient::CallId call_id, Call& call) {
  FaultyNetwork& network = *network_;
  const auto& history = network.store().history();
  if (network.is_down()) call.response = HttpResponse();
  if (call.response || now() < call.stalled_until || call.next_change == history.size()) return;
  const auto is_watched = [&call](const SimulatedStore::Change& one) {
    return one.collection == call.collection;
  };
  // Faults in each of many idle watches would keep the scheduler listing all the time.
  const bool is_busy = call.collection == "/api/v1/pods" || call.collection == "/api/v1/nodes";
  if (!is_busy && std::ranges::none_of(std::span(history).subspan(call.next_change), is_watched)) {
    call.next_change = history.size();
  } else if (network.fault(40)) {
    call.stalled_until = now() + Millis(network.below(25'000));
    return;
  } else if (network.fault(40)) {
    call.next_change -= std::min(call.next_change, static_cast<std::size_t>(network.below(10)));
  } else if (network.fault(15)) {
    call.response = {.status = network.chance(500) ? 200 : 0};
    return;
  } else if (network.fault(15)) {
    call.request.on_line(R"({"type":"ERROR","object":{"code":410}})");
    return;
  }
  while (call.next_change < history.size() && calls_.contains(call_id) && !network.fault(50)) {
    const SimulatedStore::Change& change = history[call.next_change++];
    if (change.collection == call.collection) call.request.on_line(change.line);
  }
}

void FaultyConnection::poll() {
  for (auto entry = calls_.begin(); entry != calls_.end();) {
    const auto [call_id, call] = *entry;
    if (call->request.on_line) feed_watch(call_id, *call);
    if (call->request.on_line && !call->response && now() >= call->ends_at) {
      call->response = {.status = 200};
    }
    if (!call->response && now() >= call->deadline) call->response = HttpResponse();
    if (call->response && calls_.erase(call_id) > 0) call->on_done(*call->response);
    entry = calls_.upper_bound(call_id);
  }
}

}  // namespace kerf::test
