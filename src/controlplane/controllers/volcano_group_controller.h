#pragma once

#include <map>
#include <set>
#include <string>

#include "k8s/client/write_queue.h"
#include "k8s/json/json.h"

namespace kerf {

// The controllers of Volcano's and Kubeflow's jobs create a job's pods only once a scheduler has
// set the phase of its Volcano PodGroup to Inqueue. Waiting pods hold nothing under Kerf, so it
// sets that at once for every job whose pods will name Kerf. It leaves the other groups alone,
// because Volcano's scheduler may run too, and Inqueue would take them past its queues.
class VolcanoGroupController {
 public:
  // `enqueues_all` is for a cluster without Volcano's scheduler, whose jobs still name it.
  VolcanoGroupController(Api& api, bool enqueues_all)
      : queue_(api, 4), enqueues_all_(enqueues_all) {}

  void object_changed(const Json& object);
  void object_removed(const std::string& name) { pending_.erase(name); }

  // Only the leader may call it.
  void pump();

 private:
  struct Pending {
    std::string uid;
    std::string resource_version;
    std::string job_path;  // Of its owner, if that is of a kind whose controller waits for Inqueue.
    std::string job_resource;  // Such as "jobs.batch.volcano.sh".
    bool is_handled = false;
    bool has_subresource = true;  // Older definitions have none for the status.
  };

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
