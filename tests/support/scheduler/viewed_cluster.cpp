#include "support/scheduler/viewed_cluster.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "k8s/json/document_file.h"
#include "support/results.h"
#include "support/scheduler/test_cluster.h"

namespace kerf::test {

ViewedCluster::ViewedCluster(const std::vector<std::string>& objects) {
  for (const std::string& object : objects) apply(object);
}

std::vector<std::string> ViewedCluster::apply(const std::string& object) {
  const DocumentFile file = ValueOf(DocumentFile::parse(object, "test"));
  const Json json = file.documents().front();
  const std::string kind = json["kind"].text();
  if (kind == "Node") {
    view_.node_changed(json);
  } else if (kind == "Pod") {
    view_.pod_changed(json);
  } else {
    view_.object_changed(*find_object_kind(kind, json["apiVersion"].text()), json);
  }
  return step();
}

std::vector<std::string> ViewedCluster::remove_pod(const std::string& uid) {
  view_.pod_removed(uid);
  now_ += ClusterView::kHandover;
  return step();
}

std::vector<std::string> ViewedCluster::remove_fact(const std::string& object) {
  const DocumentFile file = ValueOf(DocumentFile::parse(object, "test"));
  const Json json = file.documents().front();
  view_.object_removed(*find_object_kind(json["kind"].text(), json["apiVersion"].text()),
                       json["metadata"]["name"].text());
  return step();
}

std::vector<std::string> ViewedCluster::set_claims_served(bool is_served) {
  view_.set_claims_served(is_served);
  return step();
}

HttpClient::CallId ViewedCluster::send(HttpRequest request, HttpClient::Callback /*on_done*/) {
  ADD_FAILURE() << "a view sends nothing, but it sent " << request.path;
  return 0;
}

std::vector<std::string> ViewedCluster::step() {
  std::vector<std::string> lines;
  for (const Action& action : engine_.step(now_, view_.take_events())) {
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
