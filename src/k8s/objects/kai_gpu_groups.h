#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "k8s/objects/pod_codec.h"

namespace kerf {

// Works out how to book the pods that KAI Scheduler placed on shared GPUs.
//
// For each shared GPU, KAI runs a reservation pod that gets the whole GPU from the kubelet and
// records its UUID. The pods that share the GPU carry only the name of the reservation pod's group.
// While the reservation pod exists, it is booked for the whole GPU and the sharing pods take no
// GPU. Once it is gone, as when KAI is uninstalled, each share is booked on the GPU that it had
// reserved.
class KaiGpuGroups {
 public:
  static bool concerns(const PodObject& pod) { return !pod.peer_gpus.kai_groups.empty(); }

  // These functions add or update a pod, and remove one. The caller chooses each pod's key. Both
  // return the keys of the other pods whose bound_pod_of() may have changed.
  //
  // REQUIRES: concerns(pod) holds for a pod that is put.
  std::set<std::string> put(const std::string& key, const PodObject& pod);
  std::set<std::string> erase(const std::string& key);

  // REQUIRES: the pod has been put, and not erased.
  BoundPod bound_pod_of(const std::string& key) const;

 private:
  struct Member {
    BoundPod bound_pod;
    std::vector<std::string> groups;  // Each is "NODE/GROUP".
    bool is_reservation = false;
  };

  struct Group {
    std::string uuid;  // Empty until a reservation pod has been seen.
    std::set<std::string> reservations;
    std::set<std::string> sharers;
  };

  std::map<std::string, Member> members_;
  std::map<std::string, Group> groups_;
};

}  // namespace kerf
