// The part of SimulatedStore that has to do with DRA.

#include <set>
#include <string>

#include <fmt/format.h>

#include "k8s/objects/object_kinds.h"
#include "support/fault_simulation/simulated_store.h"

namespace kerf::test {

void SimulatedStore::put_slice(const std::string& node) {
  const std::string classes(kDeviceClassesPath);
  if (objects_[classes].empty()) put_object(classes, "gpu", R"("spec":{})");
  put_object(
      "/apis/resource.k8s.io/v1/resourceslices", node,
      fmt::format(
          R"("spec":{{"driver":"gpu.kerf.dev","nodeName":"{0}","pool":{{"name":"{0}"}},"devices":{1}}})",
          node, machines_.at(node).report.devices));
}

std::string SimulatedStore::put_claim(const std::string& name) {
  StoredClaim& claim = claims_.at(name);
  claim.version = history_.size() + 2;
  const std::string object = fmt::format(
      R"({{"metadata":{{"name":"{0}","namespace":"default","uid":"{0}","resourceVersion":"{1}","finalizers":[{2}]}},)"
      R"("spec":{{"devices":{{"requests":[{{"name":"r","exactly":{{"deviceClassName":"gpu","count":{3},)"
      R"("capacity":{{"requests":{{"milli":"{4}"}}}}}}}}]}}}},"status":{{"allocation":{5},"reservedFor":[{6}]}}}})",
      name, claim.version,
      claim.has_finalizer ? R"("resource.kubernetes.io/delete-protection")" : "", claim.spec.gpus,
      claim.spec.milli, claim.allocation.empty() ? "null" : claim.allocation,
      claim.user.empty() ? "" : fmt::format(R"({{"resource":"pods","uid":"{}"}})", claim.user));
  announce(std::string(kResourceClaimsPath), "MODIFIED",
           objects_[std::string(kResourceClaimsPath)][name] = object);
  return object;
}

HttpResponse SimulatedStore::patch_claim(const std::string& name, const Json& patch) {
  const auto entry = claims_.find(name);
  if (entry == claims_.end()) return {404};
  StoredClaim& claim = entry->second;
  if (patch["metadata"]["resourceVersion"].text() != std::to_string(claim.version)) return {409};
  const Json status = patch["status"];
  if (!status.exists()) {
    claim.has_finalizer = true;
  } else if (!status["reservedFor"].exists()) {
    claim = {claim.spec, claim.has_finalizer};
  } else {
    claim.user = status["reservedFor"].items().at(0)["uid"].text();
  }
  if (const Json allocation = status["allocation"]; allocation.exists()) {
    if (!claim.allocation.empty()) return {422};
    if (!claim.has_finalizer) violation_ = name + " is allocated with no finalizer";
    claim.allocation = allocation.dump();
    for (const Json& result : allocation["devices"]["results"].items()) {
      claim.node = result["pool"].text();
      claim.gpus.push_back(IndexOfGpu(result["device"].text()));
    }
  }
  return {200, put_claim(name)};
}

void SimulatedStore::take_claimed_gpus(StoredPod& pod) {
  const StoredClaim& claim = claims_.at(pod.uid);
  if (claim.user != pod.uid || claim.node != pod.node) {
    violation_ = pod.uid + " is bound without its claim";
  }
  pod.gpus = claim.gpus;
}

void SimulatedStore::collect_claims() {
  std::set<std::string> uids;
  for (const auto& [name, pod] : cluster_.pods) {
    uids.insert(pod.uid);
    if (pod.spec.by_claim && !pod.node.empty() && claims_.at(pod.uid).gpus != pod.gpus) {
      violation_ = name + " has lost its devices";
    }
  }
  std::erase_if(claims_, [&](const auto& entry) {
    if (uids.contains(entry.first)) return false;
    const std::string collection(kResourceClaimsPath);
    put_claim(entry.first);
    const std::string last = objects_[collection].extract(entry.first).mapped();
    history_.back() = {collection, fmt::format(R"({{"type":"DELETED","object":{}}})", last)};
    return true;
  });
}

}  // namespace kerf::test
