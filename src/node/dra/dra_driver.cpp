#include "node/dra/dra_driver.h"

#include "base/text.h"
#include "k8s/client/api_client.h"
#include "k8s/fields/dra_names.h"
#include "node/config/host_paths.h"
#include "node/container/cdi_spec.h"
#include "node/dra/claim_allocation.h"

namespace kerf {
namespace {

Result<> check_uid(const ClaimReference& claim) {
  return is_plain_uid(claim.uid) ? Result<>() : failed("{} is not a UID", in_quotes(claim.uid));
}

}  // namespace

void DraDriver::maintain() {
  tending_.check(desk_->sync_claims(), "cannot look after the prepared claims");
  const std::shared_ptr<const NodeInventory> inventory = desk_->inventory();
  const AgentConfig& config = inventory->config;
  const bool has_claims = desk_->has_claims();
  if (!config.dra && !has_claims) {
    server_.reset();
    if (slices_ && !slices_->has_slices()) slices_.reset();
    return;
  }
  if (!folders_.check(check_dra_folders(config), "no DRA driver, only the device plugin")) return;
  if (!slices_) slices_.emplace(*api_, config.node_name);
  if (slices_->has_access() || has_claims) serve(config);
}

void DraDriver::serve(const AgentConfig& config) {
  if (server_ && server_->has_its_socket()) return;
  server_.reset();
  is_registered_ = false;
  auto server = DraServer::start(config.plugin_registry(), *this);
  if (serving_.check(server, "no DRA driver, only the device plugin")) server_ = std::move(*server);
}

void DraDriver::pump() {
  if (!slices_) return;
  PoolState pool = desk_->pool_state();
  const std::optional<Result<>> verdict = server_ ? server_->verdict() : std::nullopt;
  if (verdict) {
    const bool is_registered =
        registration_.check(*verdict, "no DRA driver, only the device plugin");
    if (!std::exchange(is_registered_, is_registered) && is_registered) {
      log::info("registered the DRA driver {}", names::kDraDriver);
    }
  }
  // Before the kubelet has spoken, the slices of the last agent are better than none.
  if (!pool.inventory->config.dra || (verdict && !is_registered_)) {
    slices_->publish({});
  } else if (verdict && !pool.node_uid.empty()) {
    slices_->publish(std::move(pool));
  }
  slices_->pump();
}

Result<AllocatedClaim> DraDriver::fetch(const ClaimReference& claim,
                                        const NodeInventory& inventory) const {
  KERF_TRY(check_uid(claim));
  // A client of its own, since the main loop may be stuck in the driver.
  const HttpResponse response =
      ApiClient(access_).call({.path = path_in_namespace(claim.name_space, "resourceclaims",
                                                         claim.name, "apis/resource.k8s.io/v1"),
                               .timeout = Millis(10'000)});
  if (!response.ok()) {
    const auto prepared = desk_->prepared();
    if (response.status != 404 && prepared.contains(claim.uid)) return prepared.at(claim.uid);
    return failed("cannot read it: {}", describe_failure(response));
  }
  JsonDocument document;
  const auto object = document.parse(response.body);
  if (!object) return failed("cannot read it: {}", object.error().cause);
  if (const std::string uid = (*object)["metadata"]["uid"].text(); uid != claim.uid) {
    return failed("it has been made anew: its UID is {}, not {}", uid, claim.uid);
  }
  return decode_allocation(*object, inventory);
}

Result<std::vector<PreparedDevice>> DraDriver::prepare(const ClaimReference& claim) {
  auto devices = fetch(claim, *desk_->inventory()).and_then([&](const AllocatedClaim& allocated) {
    return desk_->prepare(claim.uid, allocated);
  });
  if (!devices) {
    log::write(log::Level::kWarning, "refused a claim",
               {{"claim", claim.name_space + '/' + claim.name}, {"why", devices.error().message}});
  }
  return devices;
}

Result<> DraDriver::unprepare(const ClaimReference& claim) {
  KERF_TRY(check_uid(claim));
  return desk_->unprepare(claim.uid);
}

}  // namespace kerf
