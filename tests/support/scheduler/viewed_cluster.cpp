#include "support/scheduler/viewed_cluster.h"

#include <algorithm>

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "k8s/json/document_file.h"
#include "support/results.h"
#include "support/scheduler/test_cluster.h"

namespace kerf::test {
namespace {

const WatchedKind& WatchedKindOf(const Json& object) {
  const std::string kind = object["kind"].text();
  if (kind == "Node") return watched_kind(KindId::kNodes);
  if (kind == "Pod") return watched_kind(KindId::kPods);
  return *std::ranges::find(watched_kinds(), find_object_kind(kind, object["apiVersion"].text()),
                            &WatchedKind::object_kind);
}

}  // namespace

void ShowTo(ClusterView& view, const std::string& manifest) {
  const DocumentFile file = ValueOf(DocumentFile::parse(manifest, "test"));
  const Json json = file.documents().front();
  const WatchedKind& kind = WatchedKindOf(json);
  view.changed(kind, kind.decode(json));
}

ViewedCluster::ViewedCluster(const std::vector<std::string>& objects) {
  for (const std::string& object : objects) apply(object);
}

std::vector<std::string> ViewedCluster::apply(const std::string& object) {
  ShowTo(view_, object);
  return step();
}

std::vector<std::string> ViewedCluster::remove_pod(const std::string& uid) {
  view_.removed(watched_kind(KindId::kPods), uid);
  api_.time += ClusterView::kHandover;
  return step();
}

std::vector<std::string> ViewedCluster::remove_object(const std::string& object) {
  const DocumentFile file = ValueOf(DocumentFile::parse(object, "test"));
  const Json json = file.documents().front();
  view_.removed(WatchedKindOf(json), json["metadata"]["name"].text());
  return step();
}

std::vector<std::string> ViewedCluster::set_claims_served(bool is_served) {
  view_.set_claims_served(is_served);
  return step();
}

std::vector<std::string> ViewedCluster::step() {
  EXPECT_TRUE(api_.bodies.empty()) << "a view must send nothing";
  std::vector<std::string> lines;
  for (const Action& action : engine_.step(api_.time, view_.take_events())) {
    if (const auto* wait = std::get_if<action::Wait>(&action)) {
      const Pod& pod = view_.find_pending(wait->pod)->object.pod;
      lines.push_back(pod.name + " waits: " + explain(wait->why, pod.request));
    } else if (const auto* bind = std::get_if<action::Bind>(&action)) {
      std::vector<std::size_t> gpus;
      for (const GpuAllocation& slice : bind->gpus) gpus.push_back(slice.gpu);
      lines.push_back(view_.find_pending(bind->pod)->object.pod.name + ' ' +
                      RunsOn(engine_.ledger().node(bind->node).name, gpus));
    } else {
      lines.emplace_back("another action");
    }
  }
  return lines;
}

std::string PodManifest(const std::string& scheduler, const std::string& name,
                        const std::string& spec, const std::string& metadata,
                        const std::string& status) {
  return fmt::format(
      "kind: Pod\nmetadata: {{name: {1}, uid: {1}, {3}}}\nspec: {{schedulerName: {0}, {2}}}\n"
      "status: {{{4}}}",
      scheduler, name, spec, metadata, status);
}

}  // namespace kerf::test
