#pragma once

#include <functional>
#include <map>

#include "base/random.h"
#include "k8s/client/api.h"
#include "support/fault_simulation/simulated_store.h"

namespace kerf::test {

// The shared part of a fault simulation: the clock, the seeded random numbers, the store, and the
// requests on their way to the store, which arrive even if their sender dies.
class FaultyNetwork {
 public:
  explicit FaultyNetwork(std::uint64_t seed)
      : random_(seed, Random::Stream::kArrivals), fenced_(chance(500)), store_(fenced_, seed) {
    store_.run_nodes(now_);
  }

  // Moves the clock on, runs the nodes, and runs the actions that are due.
  void advance(Millis time);
  void at(Millis time, std::function<void()> action) {
    scheduled_.emplace(time, std::move(action));
  }

  int below(int limit) { return static_cast<int>(random_.below(static_cast<std::size_t>(limit))); }
  bool chance(int per_mille) { return below(1000) < per_mille; }
  // Works like chance() until heal() is called, and returns false after that.
  bool fault(int per_mille) { return !healed_ && chance(per_mille); }
  void heal();
  // Makes every request and watch fail for that long.
  void cut_off_for(Millis time) { down_until_ = now_ + time; }

  Millis now() const { return now_; }
  bool is_down() const { return now_ < down_until_; }
  // Whether the store refuses the binds of deposed leaders. The seed decides that.
  bool is_fenced() const { return fenced_; }
  SimulatedStore& store() { return store_; }

 private:
  Random random_;
  bool fenced_;
  SimulatedStore store_;
  Millis now_{1'000'000};
  Millis down_until_;
  bool healed_ = false;
  bool has_run_ = false;
  std::multimap<Millis, std::function<void()>> scheduled_;
};

// One process's connection. It loses, delays and refuses requests, and its watches stall, repeat
// themselves, break and expire.
class FaultyConnection final : public Api {
 public:
  explicit FaultyConnection(FaultyNetwork& network) : network_(&network) {}

  HttpClient::CallId send(HttpRequest request, HttpClient::Callback on_done) override;
  void cancel(HttpClient::CallId call_id) override { calls_.erase(call_id); }
  Millis now() const override { return network_->now(); }

  // Runs the callbacks that are due.
  void poll();

 private:
  struct Call {
    HttpRequest request;
    HttpClient::Callback on_done;
    Millis deadline;
    std::optional<HttpResponse> response;
    // The remaining fields are for watches only.
    std::string collection;
    std::size_t next_change = 0;
    Millis stalled_until;
    Millis ends_at;  // When the server ends it.
  };

  void dispatch(const std::shared_ptr<Call>& call);
  void feed_watch(HttpClient::CallId call_id, Call& call);

  FaultyNetwork* network_;
  std::map<HttpClient::CallId, std::shared_ptr<Call>> calls_;
  HttpClient::CallId last_call_id_ = 0;
};

}  // namespace kerf::test
