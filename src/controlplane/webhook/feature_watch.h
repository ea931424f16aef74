#pragma once

#include <mutex>

#include "k8s/client/reflector.h"
#include "k8s/objects/unsupported_pods.h"

namespace kerf {

// Watches a cluster's DeviceClasses to learn its ClusterFeatures. One thread may follow the cluster
// while another reads the features.
class FeatureWatch {
 public:
  // Returns the options for a Reflector that feeds this object, and must not outlive it.
  Reflector::Options collection();

  ClusterFeatures features() const;

 private:
  void class_changed(const Json& object);
  void class_removed(const std::string& name);
  void set_served(bool is_served);
  void note_forbidden();

  mutable std::mutex mutex_;
  ClusterFeatures features_;
  bool has_warned_ = false;
};

}  // namespace kerf
