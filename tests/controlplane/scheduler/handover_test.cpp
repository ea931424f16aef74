#include <string>
#include <variant>
#include <vector>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "k8s/informers/cluster_view.h"
#include "k8s/json/document_file.h"
#include "support/results.h"
#include "support/scheduler/manifest_cluster.h"
#include "support/scheduler/viewed_cluster.h"

namespace kerf::test {
namespace {

// A ClusterView of one node, "a", whose clock stands still.
class Handover : public testing::Test, public Api {
 protected:
  void add_node(const std::string& annotations) {
    const std::string node = fmt::format("metadata: {{name: a, annotations: {{{}}}}}", annotations);
    view.node_changed(ValueOf(DocumentFile::parse(node, "test")).documents().front());
  }

  // Whether the room of a pod with these limits stays booked when the pod is deleted.
  bool keeps_the_room_of(const std::string& limits) {
    const std::string spec = "nodeName: a, " + Limits(limits);
    view.pod_changed(
        ValueOf(DocumentFile::parse(PodManifest("kerf", "p", spec), "test")).documents().front());
    view.pod_removed("p");
    return std::holds_alternative<event::PodLeaving>(view.take_events().back());
  }

  ClusterView view{*this};

 private:
  HttpClient::CallId send(HttpRequest /*request*/, HttpClient::Callback /*on_done*/) override {
    return 0;
  }
  void cancel(HttpClient::CallId /*call_id*/) override {}
  Millis now() const override { return {}; }
};

TEST_F(Handover, IsForGpusOnANodeWithAnAgentEvenWhileItsNodeIsMissing) {
  add_node(R"(kerf.dev/inventory: '{"version": 1, "gpus": [], "holders": {}}')");
  EXPECT_FALSE(keeps_the_room_of("cpu: 1"));
  EXPECT_TRUE(keeps_the_room_of("nvidia.com/gpu: 1"));
  view.node_removed("a");
  EXPECT_TRUE(keeps_the_room_of("nvidia.com/gpu: 1"));
}

TEST_F(Handover, IsOnlyForATiersRoomOnANodeWithoutAnAgent) {
  add_node("");
  EXPECT_FALSE(keeps_the_room_of("nvidia.com/gpu: 1"));
  EXPECT_TRUE(keeps_the_room_of("kubernetes.io/batch-cpu: 500"));
}

}  // namespace
}  // namespace kerf::test
