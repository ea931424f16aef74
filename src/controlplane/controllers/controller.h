#pragma once

#include <string_view>
#include <vector>

#include "controlplane/controllers/workload_events.h"
#include "k8s/client/event_recorder.h"
#include "k8s/informers/informers.h"

namespace kerf {

class Ledger;

// What a controller may use. All of it outlives the controller.
struct ControllerContext {
  Api* api;
  const ClusterView* view;
  const Ledger* ledger;
  EventRecorder* events;
  WorkloadEvents* workload_events;
};

// A control loop that runs in the scheduler's process but places no pods. Its handlers run on every
// replica, so that a standby is ready to take over; only the leader lets it write.
//
// A controller never blocks. It sends through a WriteQueue or an Evictor of its own and handles its
// own failures, so one that is refused or throttled holds up neither the others nor scheduling.
//
// To add one, derive from this class and add a line to the constructor of ControllerManager.
class Controller {
 public:
  struct Spec {
    // The resources that it writes, as an RBAC rule names them. The chart must grant them.
    std::vector<std::string_view> writes;
    // It is paused while any of these kinds is not current.
    std::vector<KindId> needs_current;
    // Whether it is also paused while the scheduler knows too little of the cluster to decide.
    bool needs_whole_cluster = false;
    // A new leader lists these kinds again, because it must see its predecessor's writes to them.
    std::vector<KindId> listed_on_takeover;
  };

  explicit Controller(Spec spec) : spec_(std::move(spec)) {}
  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;
  virtual ~Controller() = default;

  const Spec& spec() const { return spec_; }

  // Subscribes to the kinds that it watches. Called once, before anything is listed.
  virtual void watch(Informers& informers) = 0;

  // Sends the writes that are due. Called on the leader only, several times a second.
  virtual void pump() = 0;

  // May change or add to the events on their way to the engine. Called on every replica.
  virtual void adjust_events(std::vector<Event>& /*events*/) {}

  // Whether the leader may step down: no write could still land that would mislead its successor.
  virtual bool is_settled() const { return true; }

 private:
  Spec spec_;
};

}  // namespace kerf
