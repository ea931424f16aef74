#pragma once

#include <functional>
#include <list>
#include <memory>

#include "k8s/client/write_queue.h"
#include "k8s/objects/pod_codec.h"
#include "scheduler/engine.h"

namespace kerf {

// Carries out the volume choices of a Bind and waits until Kubernetes has bound those claims, like
// the PreBind step of kube-scheduler's VolumeBinding plugin. That may take minutes, so it first
// nominates the pod for its node.
class VolumeBinder {
 public:
  static constexpr Millis kBindTimeout{600'000};

  // Called once all claims are bound, or with the cause if they will not be bound as chosen.
  using Done = std::function<void(const Result<>&)>;

  VolumeBinder(Api& api, const Engine& engine) : api_(&api), engine_(&engine), queue_(api, 8) {}

  void bind(const PodObject& pod, const std::string& node, const std::vector<VolumeChoice>& choices,
            Done done);
  // Sends the requests that are due, and checks on the claims of the next few pods in turn.
  void pump();

 private:
  static constexpr std::size_t kChecksPerPump = 1024;

  // The binding of all volume claims of one pod.
  struct Job {
    std::string node;
    std::vector<VolumeChoice> choices;
    std::vector<std::string> claim_versions;  // The claims' versions when the choices were made.
    Millis deadline;
    Done done;
    std::optional<std::string> refusal;
    bool is_nominating = false;
  };

  void send(const std::shared_ptr<Job>& job, const std::vector<HttpRequest>& requests);
  // Returns whether all of the job's claims are bound, and fails if one never will be.
  Result<bool> check(const Job& job) const;

  const Api* api_;
  const Engine* engine_;
  WriteQueue queue_;
  std::list<std::shared_ptr<Job>> jobs_;  // The one that is checked next comes first.
};

}  // namespace kerf
