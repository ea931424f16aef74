// Measures the most that any scheduler could get out of an API server. It writes Kerf's bindings
// and events for the pods of bench/live, with no list, watch or decision.

#include "base/text.h"
#include "controlplane/scheduler/pod_requests.h"
#include "k8s/client/api_client.h"

namespace kerf {
namespace {

Result<> bind_all(const std::string& kubeconfig, std::size_t nodes, std::size_t pods) {
  ApiClient api(KERF_TRY(find_cluster_access(kubeconfig, "")));
  WriteQueue binds(api, 32);
  EventRecorder events(api, "bare", 0);
  for (std::size_t i = 0; i < pods; ++i) {
    const PodObject pod{.pod = {.name = fmt::format("pod-{}", i),
                                .constraints = Shared(PodConstraints{.name_space = "default"})}};
    const std::string node = fmt::format("node-{}", i % nodes);
    const GpuGrants grants = {{"main", {{"GPU-" + node + "-0", kWholeGpu, 15360}}}};
    KubeEvent event =
        event_about(pod, true, "Successfully assigned " + pod.full_name() + " to " + node);
    event.uid = pod.pod.name;
    binds.push(
        {[request = binding_request(pod, node, grants, {}, {})] { return std::optional(request); },
         [&events, event](const HttpResponse& response) {
           if (!response.ok()) return WriteQueue::Verdict::kTryAgain;
           events.record(event);
           return WriteQueue::Verdict::kDone;
         }});
  }
  while (!binds.is_idle() || events.waiting() > 0) {
    binds.pump();
    events.pump();
    api.poll(Millis(100));
  }
  return {};
}

}  // namespace
}  // namespace kerf

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  const auto number = [](const char* text) { return kerf::parse_unsigned(text).value_or(1); };
  return kerf::bind_all(argv[1], number(argv[2]), number(argv[3])) ? 0 : 1;
}
