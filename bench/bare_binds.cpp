// Measures the most that any scheduler could get out of an API server. It sends Kerf's bindings,
// evictions and events, as many at once as Kerf does, but with no list, watch or decision.
//
// Its arguments are a kubeconfig and a file of writes, for pods of the namespace "default":
//
//   evict POD UID
//   bind POD NODE GPUS
//
// The binds start once the evictions have succeeded.

#include <fstream>

#include "base/text.h"
#include "controlplane/controllers/evictor.h"
#include "controlplane/scheduler/binder.h"
#include "k8s/client/api_client.h"

namespace kerf {
namespace {

PodObject pod_named(const std::string& name) {
  return {.pod = {.name = name, .constraints = Shared(PodConstraints{.name_space = "default"})}};
}

class BareLoop {
 public:
  explicit BareLoop(ClusterAccess access) : api_(std::move(access)) {}

  void evict(const std::string& pod, const std::string& uid) {
    push(
        evictions_, eviction_request("default", pod, uid),
        {"Pod", "default", pod, uid, false, "Preempted", "Evicted for a pod that needs its room."});
  }

  void bind(const std::string& name, const std::string& node, std::size_t gpus) {
    const PodObject pod = pod_named(name);
    GpuGrants grants;
    for (std::size_t i = 0; i < gpus; ++i) {
      grants["main"].push_back({fmt::format("GPU-{}-{}", node, i), kWholeGpu, 15360});
    }
    KubeEvent event =
        event_about(pod, true, "Successfully assigned " + pod.full_name() + " to " + node);
    event.uid = name;
    push(binds_, binding_request(pod, node, grants, {}, {}, ""), std::move(event));
  }

  void run() {
    while (!evictions_.is_idle() || !binds_.is_idle() || events_.waiting() > 0) {
      evictions_.pump();
      if (evictions_.is_idle()) binds_.pump();
      events_.pump_after(evictions_.unsent() + binds_.unsent());
      api_.poll(Millis(100));
    }
  }

 private:
  void push(WriteQueue& queue, HttpRequest request, KubeEvent event) {
    queue.push(std::move(request), [this, event = std::move(event)](const HttpResponse& response) {
      if (!response.ok()) return WriteQueue::Verdict::kTryAgain;
      events_.record(event);
      return WriteQueue::Verdict::kDone;
    });
  }

  ApiClient api_;
  WriteQueue evictions_{api_, Evictor::kMaxInFlight};
  WriteQueue binds_{api_, Binder::kMaxInFlight};
  EventRecorder events_{api_, "bare", 0};
};

Result<> send_writes(const std::string& kubeconfig, const std::string& path) {
  BareLoop loop(KERF_TRY(find_cluster_access(kubeconfig, "")));
  std::ifstream file(path);
  if (!file) return failed("cannot read {}", path);
  for (std::string line; std::getline(file, line);) {
    const std::vector<std::string> words = split_list(line, ' ');
    const auto gpus = words.size() == 4 ? parse_unsigned(words[3]) : std::nullopt;
    if (words.size() == 3 && words[0] == "evict") {
      loop.evict(words[1], words[2]);
    } else if (gpus && words[0] == "bind") {
      loop.bind(words[1], words[2], *gpus);
    } else {
      return failed("{}: {} is neither an eviction nor a bind", path, in_quotes(line));
    }
  }
  loop.run();
  return {};
}

}  // namespace
}  // namespace kerf

int main(int argc, char** argv) {
  const kerf::Result<> outcome = argc == 3
                                     ? kerf::send_writes(argv[1], argv[2])
                                     : kerf::failed("usage: kerf_bare_binds KUBECONFIG WRITES");
  if (!outcome) fmt::print(stderr, "{}\n", outcome.error().message);
  return outcome ? 0 : 1;
}
