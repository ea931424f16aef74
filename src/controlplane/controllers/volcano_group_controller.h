#pragma once

#include <map>
#include <set>
#include <string>

#include "controlplane/controllers/controller.h"
#include "k8s/client/write_queue.h"

namespace kerf {

// Enqueues the Volcano PodGroups of jobs that Kerf will schedule.
//
// The controllers of Volcano's and Kubeflow's jobs create a job's pods only once a scheduler has
// set the phase of its PodGroup to Inqueue. Pending pods hold no resources under Kerf, so this
// controller sets that phase at once for every job whose pods will name Kerf. It leaves the other
// groups alone, because Volcano's scheduler may run too, and Inqueue would take them past its
// queues.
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
  // A PodGroup that has not been enqueued.
  struct Pending {
    std::string uid;
    std::string resource_version;
    // The path of the group's owner, if that is a kind whose controller waits for Inqueue.
    std::string job_path;
    std::string job_resource;     // The owner's resource, such as "jobs.batch.volcano.sh".
    bool is_handled = false;      // Whether its requests have been queued.
    bool has_subresource = true;  // Older CRDs have no status subresource.
  };

  void group_changed(const Json& object);
  void forget(const std::string& name);
  // Returns null once the group with this UID is no longer pending.
  Pending* find(const std::string& name, const std::string& uid);
  void look_up_job(const std::string& name, const std::string& uid);
  void enqueue(const std::string& name, const std::string& uid);

  WriteQueue queue_;
  bool enqueues_all_;
  std::map<std::string, Pending> pending_;  // By "namespace/name".
  std::set<std::string> changed_;  // The pending groups that pump() has not seen in this version.
  std::set<std::string> unreadable_;  // Forbidden job resources, each logged once.
};

}  // namespace kerf
