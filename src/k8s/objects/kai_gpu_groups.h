#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "k8s/objects/pod_codec.h"

namespace kerf {

// Works out what the pods hold that KAI placed on shared GPUs.
//
// For each shared GPU, KAI runs a reservation pod that gets the whole GPU from the kubelet and
// notes its UUID. The pods with shares of it carry only the name of the reservation pod's group.
// While the reservation pod lives, it stands for them all and they take nothing more. Once it has
// gone, as it does when KAI is uninstalled, each share is booked on the GPU that it had reserved.
class KaiGpuGroups {
 public:
  static bool concerns(const PodObject& pod) { return !pod.peer_gpus.kai_groups.empty(); }

  // The caller names each pod by a key of its own choice. Both return the keys of the other pods
  // whose bound_pod_of() may have changed. REQUIRES: concerns(pod).
  std::set<std::string> put(const std::string& key, const PodObject& pod);
  std::set<std::string> erase(const std::string& key);

  // REQUIRES: the pod has been put, and not erased.
  BoundPod bound_pod_of(const std::string& key) const;

 private:
  struct Member {
    BoundPod bound_pod;
    std::vector<std::string> groups;  // As "NODE/GROUP".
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
