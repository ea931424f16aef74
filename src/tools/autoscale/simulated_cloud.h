#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "sim/run/replay.h"
#include "tools/autoscale/provisioner.h"

namespace kerf {

// A time in which a node group cannot grow beyond some size.
struct StockOut {
  std::string group;
  Millis from;
  Millis until;
  std::int64_t most_nodes = 0;
};

struct CloudOptions {
  Millis scale_down_after{600'000};    // How long a node is empty before it is removed.
  std::optional<Millis> defrag_every;  // How often pods are moved off the draining nodes.
  std::vector<StockOut> stock_outs;
};

// Plays a node autoscaler and its cloud in a replay, for the NodeGroups among the replay's objects.
// Kerf's side is the same Provisioner and the same plans as in the live scheduler.
//
// Like Cluster Autoscaler, it looks every ten seconds, counts a booting node as coming, never
// cancels one, and removes a node that has been empty for a while.
class SimulatedCloud final : public ReplayCloud {
 public:
  // REQUIRES: each of the replay's NodeGroups has a template.
  SimulatedCloud(const Replay& replay, CloudOptions options);

  void on_step(const ReplayStep& step) override;
  std::optional<Millis> next_time() const override;
  bool expects_more_stock() const override;
  std::vector<Move> act(Millis now, Engine& engine, std::vector<Event>& events) override;
  const std::vector<Rental>& rentals() const override { return rentals_; }
  std::optional<std::size_t> find_rental(const std::string& node) const override;
  std::size_t failures() const override { return failures_; }

 private:
  struct Group {
    NodeGroup spec;
    std::int64_t nodes = 0;  // Those that are paid for.
    std::int64_t booting = 0;
    std::int64_t launched = 0;
  };

  void launch(Group& group, std::int64_t count, Millis now, Millis ready_at);
  void launch_what_is_wanted(Millis now);
  void finish_booting(Millis now, std::vector<Event>& events);
  void plan(Millis now, const Engine& engine);
  void remove_empty_nodes(Millis now, const Engine& engine, std::vector<Event>& events);
  void mark_draining_nodes(const Engine& engine, std::vector<Event>& events);
  static std::vector<Move> plan_moves(Engine& engine);

  EngineOptions settings_;
  CloudOptions options_;
  std::map<std::string, Group> groups_;
  Provisioner provisioner_{{}, false};
  ObservedState observed_;

  std::vector<Rental> rentals_;
  std::map<std::string, std::size_t> running_;  // The positions in `rentals_`, by name.
  std::multimap<Millis, std::size_t> booting_;  // By the time at which each is ready.
  std::map<std::string, Millis> empty_since_;
  std::size_t failures_ = 0;

  Millis acted_at_{-1};
  std::optional<Millis> plan_at_;
  std::optional<Millis> scale_down_at_ = Millis();
  std::optional<Millis> drain_at_;
  std::optional<Millis> defrag_at_;
  bool depends_on_room_ = false;  // Whether the last plan could change when a pod starts or ends.
};

}  // namespace kerf
