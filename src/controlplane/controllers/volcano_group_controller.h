#pragma once

#include <map>
#include <set>
#include <string>

#include "controlplane/controllers/controller.h"
#include "k8s/client/write_queue.h"

namespace kerf {

// The controllers of Volcano's and Kubeflow's jobs create a job's pods only once a scheduler has
// set the phase of its Volcano PodGroup to Inqueue. Waiting pods hold nothing under Kerf, so it
// sets that at once for every job whose pods will name Kerf. It leaves the other groups alone,
// because Volcano's scheduler may run too, and Inqueue would take them past its queues.
class VolcanoGroupController final : public Controller {
 public:
  // `enqueues_all` is for a cluster without Volcano's scheduler, whose jobs still name it.
  VolcanoGroupController(const ControllerContext& context, bool enqueues_all)
      : Controller({.writes = {"podgroups/status", "podgroups"}}),
        queue_(*context.api, 4),
        enqueues_all_(enqueues_all) {}

  void watch(Informers& informers) override;
  void pump() override;

 private:
  struct Pending {
    std::string uid;
    std::string resource_version;
    std::string job_path;  // Of its owner, if that is of a kind whose controller waits for Inqueue.
    std::string job_resource;  // Such as "jobs.batch.volcano.sh".
    bool is_handled = false;
    bool has_subresource = true;  // Older definitions have none for the status.
  };

  void group_changed(const Json& object);
  // Null once that very group is no longer pending.
  Pending* find(const std::string& name, const std::string& uid);
  void look_up_job(const std::string& name, const std::string& uid);
  void enqueue(const std::string& name, const std::string& uid);

  WriteQueue queue_;
  bool enqueues_all_;
  std::map<std::string, Pending> pending_;  // By "namespace/name".
  std::set<std::string> unreadable_;        // The resources of jobs that it has warned of.
};

}  // namespace kerf
