#include <map>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "scheduler/engine.h"
#include "support/scheduler/arbitrary.h"
#include "support/scheduler/reference_node.h"

namespace kerf::test {
namespace {

// A driver with records of its own, which it keeps from the engine's actions and never from its
// ledger.
class Driver {
 public:
  explicit Driver(const EngineOptions& options) : engine_(options), twin_(options) {}

  void do_anything() {
    const int choice = Between(0, 9);
    if (choice == 0) {
      add_node();
      return;
    }
    if (choice <= 6 || pods_.empty()) {
      submit();
      return;
    }
    const auto pod = std::next(pods_.begin(), Between(0, static_cast<int>(pods_.size()) - 1));
    if (choice == 7) {
      events_.emplace_back(event::PodRemoved{pod->first});
      pods_.erase(pod);
    } else if (pod->second.node && !pod->second.confirmed) {
      answer_bind(pod->first, pod->second);
    }
  }

  void add_node() {
    const Node node = AnyNode("node-" + std::to_string(nodes_.size()));
    nodes_.emplace(node.name, node);
    events_.emplace_back(event::NodeChanged{node});
  }

  void step(Millis elapsed) {
    now_ += elapsed;
    const std::vector<Action> actions = engine_.step(now_, events_);
    RC_ASSERT(actions == twin_.step(now_, std::exchange(events_, {})));
    for (const Action& action : actions) {
      if (const auto* bind = std::get_if<action::Bind>(&action)) check_and_book(*bind);
    }
  }

  void check_that_no_waiting_pod_fits() const {
    for (const auto& [name, node] : nodes_) {
      const ReferenceNode reference = reference_for(name);
      for (const auto& [id, pod] : pods_) RC_ASSERT(pod.node || !reference.fits(pod.request));
    }
  }

 private:
  struct Record {
    Request request;
    std::optional<std::string> node;
    GpuSet gpus;
    bool confirmed = false;
  };

  void submit() {
    const PodId id(submitted_++);
    pods_[id].request = AnyRequest();
    events_.emplace_back(
        event::PodPending{id, {.request = pods_[id].request, .priority = Between(0, 1)}});
  }

  void answer_bind(PodId id, Record& pod) {
    if (OneIn(3)) {
      events_.emplace_back(event::BindFailed{id});
      pod.node.reset();
      return;
    }
    pod.confirmed = true;
    BoundPod bound_pod{*pod.node, pod.request};
    for (const std::size_t gpu : pod.gpus) {
      bound_pod.gpu_uuids.push_back(nodes_.at(*pod.node).gpus[gpu].uuid);
    }
    std::ranges::sort(bound_pod.gpu_uuids);
    events_.push_back(OneIn(2) ? Event(event::BindSucceeded{id}) : event::PodBound{id, bound_pod});
  }

  void check_and_book(const action::Bind& bind) {
    Record& pod = pods_.at(bind.pod);
    RC_ASSERT(!pod.node);
    pod.node = engine_.ledger().node(bind.node).name;
    pod.gpus = gpus_of(bind.gpus);
    const ReferenceNode reference = reference_for(*pod.node);
    RC_ASSERT(!reference.is_over_committed());
    RC_ASSERT(reference.tolerates(pod.request));
    RC_ASSERT(pod.gpus.size() == pod.request.gpu.count);
    for (const std::size_t gpu : pod.gpus) RC_ASSERT(reference.accepts(pod.request, gpu));
  }

  ReferenceNode reference_for(const std::string& node) const {
    ReferenceNode reference(nodes_.at(node));
    for (const auto& [id, pod] : pods_) {
      if (pod.node == node) reference.take(pod.request, pod.gpus);
    }
    return reference;
  }

  Engine engine_;
  Engine twin_;  // A second engine, whose different addresses give it different hash orders.
  Millis now_;
  std::vector<Event> events_;
  std::map<std::string, Node> nodes_;
  std::map<PodId, Record> pods_;
  std::size_t submitted_ = 0;
};

RC_GTEST_PROP(Engine, NeverOverCommitsNorKeepsAFittingPodWaitingAndRepeatsItself, ()) {
  Driver driver({.policy = AnyOf(live_policy_names()),
                 .mix = OneIn(2) ? std::optional(AnyMix()) : std::nullopt,
                 .preempts = false,
                 .keep_room_after = std::nullopt});
  driver.add_node();
  for (int left = Between(1, 150); left > 0; --left) {
    driver.do_anything();
    if (OneIn(3)) driver.step(Millis(100));
  }
  // The first step starts the last backoffs, and the second outlasts them.
  driver.step(Millis());
  driver.step(Millis(60'000));
  driver.check_that_no_waiting_pod_fits();
}

}  // namespace
}  // namespace kerf::test
