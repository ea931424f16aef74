#include <string>
#include <variant>
#include <vector>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "k8s/informers/cluster_view.h"
#include "support/manual_api.h"
#include "support/scheduler/manifest_cluster.h"
#include "support/scheduler/viewed_cluster.h"

namespace kerf::test {
namespace {

// A ClusterView of one node, "a", whose clock stands still.
class Handover : public testing::Test {
 protected:
  void add_node(const std::string& annotations) {
    ShowTo(view,
           fmt::format("kind: Node\nmetadata: {{name: a, annotations: {{{}}}}}", annotations));
  }

  // Whether the room of a pod with these limits stays booked when the pod is deleted.
  bool keeps_the_room_of(const std::string& limits) {
    ShowTo(view, PodManifest("kerf", "p", "nodeName: a, " + Limits(limits)));
    view.removed(watched_kind(KindId::kPods), "p");
    return std::holds_alternative<event::PodTerminating>(view.take_events().back());
  }

  ManualApi api;
  ClusterView view{api};
};

TEST_F(Handover, IsForGpusOnANodeWithAnAgentEvenWhileItsNodeIsMissing) {
  add_node(R"(kerf.dev/inventory: '{"version": 1, "gpus": [], "holders": {}}')");
  EXPECT_FALSE(keeps_the_room_of("cpu: 1"));
  EXPECT_TRUE(keeps_the_room_of("nvidia.com/gpu: 1"));
  view.removed(watched_kind(KindId::kNodes), "a");
  EXPECT_TRUE(keeps_the_room_of("nvidia.com/gpu: 1"));
}

TEST_F(Handover, IsOnlyForATiersRoomOnANodeWithoutAnAgent) {
  add_node("");
  EXPECT_FALSE(keeps_the_room_of("nvidia.com/gpu: 1"));
  EXPECT_TRUE(keeps_the_room_of("kubernetes.io/batch-cpu: 500"));
}

}  // namespace
}  // namespace kerf::test
