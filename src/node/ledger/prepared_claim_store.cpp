#include "node/ledger/prepared_claim_store.h"

#include <algorithm>

#include <absl/strings/ascii.h>

#include "base/json_output.h"
#include "k8s/json/json.h"
#include "model/limits.h"
#include "node/inventory/state_file.h"

namespace kerf {

GpuGrant AllocatedClaim::usage_of(const std::string& uuid) const {
  GpuGrant total{uuid};
  for (const ClaimedDevice& device : devices) {
    if (device.amount.uuid == uuid) add_to(total, device.amount);
  }
  return total;
}

bool is_plain_uid(std::string_view uid) {
  const auto is_plain = [](unsigned char c) { return absl::ascii_isalnum(c) || c == '-'; };
  return !uid.empty() && uid.size() <= 64 && uid.front() != '-' &&
         std::ranges::all_of(uid, is_plain);
}

void PreparedClaimStore::open(std::string path) {
  path_ = std::move(path);
  if (!read_state_file(path_, [this](const Json& root) { decode(root); })) claims_.clear();
}

void PreparedClaimStore::decode(const Json& root) {
  for (const auto& [uid, entry] : root["claims"].fields()) {
    if (!is_plain_uid(uid)) entry.reject("is not under a UID.");
    AllocatedClaim& claim = claims_[std::string(uid)] = {entry["name"].text()};
    for (const Json& device : entry["devices"].items()) {
      claim.devices.push_back(
          {device["request"].text(),
           {device["uuid"].text(), MilliGpu(device["milli"].integer(0, kWholeGpu.count())),
            device["memoryMiB"].integer(0, kMaxGpuMebibytes)}});
    }
  }
}

Result<> PreparedClaimStore::replace_with(std::map<std::string, AllocatedClaim> claims) {
  JsonValue root = {{"claims", JsonValue::object()}, {"version", 1}};
  for (const auto& [uid, claim] : claims) {
    JsonValue& entry = root["claims"][uid];
    for (const auto& [request, amount] : claim.devices) {
      entry["devices"].push_back({{"memoryMiB", amount.mebibytes},
                                  {"milli", amount.milli.count()},
                                  {"request", request},
                                  {"uuid", amount.uuid}});
    }
    entry["name"] = claim.name;
  }
  KERF_TRY(write_state_file({path_, to_json_text(root), true}));
  claims_ = std::move(claims);
  return {};
}

Result<> PreparedClaimStore::record(const std::string& uid, const AllocatedClaim& claim) {
  auto claims = claims_;
  claims[uid] = claim;
  return replace_with(std::move(claims));
}

Result<> PreparedClaimStore::erase(const std::string& uid) {
  auto claims = claims_;
  return claims.erase(uid) > 0 ? replace_with(std::move(claims)) : Result<>();
}

GpuGrant PreparedClaimStore::usage_of(const std::string& uuid,
                                      const std::string& except_uid) const {
  GpuGrant total{uuid};
  for (const auto& [uid, claim] : claims_) {
    if (uid != except_uid) add_to(total, claim.usage_of(uuid));
  }
  return total;
}

std::vector<std::string> PreparedClaimStore::find_abandoned(const NodePods& node_pods, Millis now) {
  const std::map<std::string, Millis> before = std::exchange(unnamed_since_, {});
  if (claims_.empty() || !node_pods.is_current) return {};
  std::set<std::string_view> named;
  for (const auto& [name, pod] : node_pods.pods) {
    if (!pod->finished) named.insert(pod->claims.begin(), pod->claims.end());
  }
  std::vector<std::string> abandoned;
  for (const auto& [uid, claim] : claims_) {
    if (named.contains(claim.name)) continue;
    const Millis since = unnamed_since_[uid] = before.contains(uid) ? before.at(uid) : now;
    if (now - since >= kTimeToBeAbandoned) abandoned.push_back(uid);
  }
  return abandoned;
}

}  // namespace kerf
