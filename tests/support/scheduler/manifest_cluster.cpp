#include "support/scheduler/manifest_cluster.h"

#include <algorithm>

#include <fmt/format.h>

#include "k8s/json/document_file.h"
#include "k8s/objects/node_codec.h"
#include "k8s/objects/object_kinds.h"
#include "k8s/objects/pod_codec.h"
#include "support/results.h"

namespace kerf::test {

std::string Limits(const std::string& limits) {
  return "containers: [{name: main, resources: {limits: {" + limits + "}}}]";
}

std::string ManifestCluster::NodeYaml(const std::string& name, const std::string& labels,
                                      const std::string& allocatable, const std::string& spec) {
  return fmt::format(
      "kind: Node\nmetadata: {{name: {}, labels: {{{}}}}}\nspec: {{{}}}\n"
      "status: {{allocatable: {{cpu: 64, memory: 256Gi, {}}}}}",
      name, labels, spec, allocatable);
}

ManifestCluster::ManifestCluster(const std::vector<std::string>& objects) {
  for (const std::string& object : objects) apply(object);
}

std::vector<std::string> ManifestCluster::apply(const std::string& object) {
  const DocumentFile file = ValueOf(DocumentFile::parse(object, "test"));
  const Json json = file.documents().front();
  const std::string kind = json["kind"].text();
  Event event;
  if (kind == "Node") {
    event = event::NodeChanged{decode_live_node(json)};
  } else if (kind == "Pod") {
    const PodObject pod = decode_pod(json);
    auto known = std::ranges::find(pods_, pod.pod.name, &Pod::name);
    if (known == pods_.end()) known = pods_.insert(known, pod.pod);
    const PodId id(static_cast<std::size_t>(known - pods_.begin()));
    BoundPod bound_pod = pod.as_bound_pod();
    bound_pod.starting = pod.pending;
    event = pod.node_name.empty() ? Event(event::PodPending{id, pod.pod})
                                  : event::PodBound{id, bound_pod};
  } else {
    event = event::ObjectChanged{
        std::ranges::find(object_kinds(), kind, &ObjectKind::kind)->decode(json)};
  }
  if (const auto problem = json.take_problem()) return {"invalid: " + problem->message};
  return step(std::move(event));
}

std::vector<std::string> ManifestCluster::remove(const std::string& pod) {
  const auto position = std::ranges::find(pods_, pod, &Pod::name) - pods_.begin();
  return step(event::PodRemoved{PodId(static_cast<std::size_t>(position))});
}

std::string ManifestCluster::submit(const std::string& name, const std::string& spec,
                                    const std::string& metadata) {
  const auto actions = apply(fmt::format(
      "kind: Pod\nmetadata: {{name: {0}, uid: {0}, {1}}}\nspec: {{{2}}}", name, metadata, spec));
  if (actions.empty()) return "";
  return actions.front().substr(actions.front().starts_with(name + ' ') ? name.size() + 1 : 0);
}

std::vector<std::string> ManifestCluster::step(Event event) {
  std::vector<std::string> lines;
  for (const Action& action : engine_.step(Millis(), {std::move(event)})) {
    if (const auto* wait = std::get_if<action::Wait>(&action)) {
      const Pod& pod = pods_[wait->pod.index()];
      lines.push_back(pod.name + " waits: " + explain(wait->why, pod.request));
      continue;
    }
    const auto& bind = std::get<action::Bind>(action);
    std::vector<std::size_t> gpus;
    for (const GpuAllocation& allocation : bind.gpus) gpus.push_back(allocation.gpu);
    last_volumes_ = bind.volumes;
    lines.push_back(pods_[bind.pod.index()].name + ' ' +
                    RunsOn(engine_.ledger().node(bind.node).name, gpus));
  }
  return lines;
}

}  // namespace kerf::test
