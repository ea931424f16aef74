#include "controlplane/webhook/feature_watch.h"

#include <functional>
#include <string>
#include <utility>

#include "base/log.h"
#include "base/text.h"
#include "k8s/fields/selector_codec.h"
#include "k8s/objects/object_kinds.h"

namespace kerf {

Reflector::Options FeatureWatch::collection() {
  return {.path = std::string(kDeviceClassesPath),
          .on_change = std::bind_front(&FeatureWatch::class_changed, this),
          .on_remove = std::bind_front(&FeatureWatch::class_removed, this),
          .may_be_undefined = true,
          .on_forbidden = std::bind_front(&FeatureWatch::note_forbidden, this),
          .on_served = std::bind_front(&FeatureWatch::set_served, this)};
}

ClusterFeatures FeatureWatch::features() const {
  const std::scoped_lock lock(mutex_);
  return features_;
}

void FeatureWatch::class_changed(const Json& object) {
  const std::string name = name_of(object);
  const std::string resource = object["spec"]["extendedResourceName"].text();
  if (resource.empty()) {
    class_removed(name);
    return;
  }
  const std::scoped_lock lock(mutex_);
  if (std::exchange(features_.extended_resources[name], resource) != resource) {
    log::info("pods that ask for {} keep their scheduler, because the DeviceClass {} serves it",
              printable(resource), printable(name));
  }
}

void FeatureWatch::class_removed(const std::string& name) {
  const std::scoped_lock lock(mutex_);
  features_.extended_resources.erase(name);
}

void FeatureWatch::set_served(bool is_served) {
  const std::scoped_lock lock(mutex_);
  features_.claim_api =
      is_served ? ClusterFeatures::ClaimApi::kServed : ClusterFeatures::ClaimApi::kNotServed;
  has_warned_ = false;
}

void FeatureWatch::note_forbidden() {
  const std::scoped_lock lock(mutex_);
  features_.claim_api = ClusterFeatures::ClaimApi::kUnknown;
  if (std::exchange(has_warned_, true)) return;
  log::warn(
      "may not list DeviceClasses, so pods with claims keep their scheduler, and a pod whose GPUs "
      "a DeviceClass serves may go to Kerf and wait. Grant the webhook list and watch on "
      "deviceclasses.resource.k8s.io.");
}

}  // namespace kerf
