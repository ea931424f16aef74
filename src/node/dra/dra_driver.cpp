#include "node/dra/dra_driver.h"

#include "k8s/fields/dra_names.h"
#include "node/config/host_paths.h"

namespace kerf {
namespace {

PoolState pool_state_of(const NodeGpuLedger::Locked& ledger) {
  return {ledger.inventory(), ledger.node_pods().node_uid, ledger.node_pods().cordoned,
          ledger.closed_to_claims()};
}

}  // namespace

void DraDriver::maintain() {
  sync_problem_.check(plugin_.sync_claims(), "cannot keep the prepared claims up to date");
  const std::shared_ptr<const NodeInventory> inventory = ledger_->inventory();
  const AgentConfig& config = inventory->config;
  const bool has_claims = !ledger_->prepared_claims().empty();
  if (!config.dra && !has_claims) {
    server_.reset();
    if (slices_ && !slices_->has_slices()) slices_.reset();
    return;
  }
  if (!folders_problem_.check(check_dra_folders(config), "no DRA driver, only the device plugin")) {
    return;
  }
  if (!slices_) slices_.emplace(*api_, config.node_name);
  if (slices_->has_access() || has_claims) serve(config);
}

void DraDriver::serve(const AgentConfig& config) {
  if (server_ && server_->owns_socket()) return;
  server_.reset();
  is_registered_ = false;
  auto server = DraServer::start(config.plugin_registry(), plugin_);
  if (serving_problem_.check(server, "no DRA driver, only the device plugin")) {
    server_ = std::move(*server);
  }
}

void DraDriver::pump() {
  if (!slices_) return;
  PoolState pool = pool_state_of(ledger_->lock());
  const std::optional<Result<>> registration_status =
      server_ ? server_->registration_status() : std::nullopt;
  if (registration_status) {
    const bool is_registered =
        registration_problem_.check(*registration_status, "no DRA driver, only the device plugin");
    if (!std::exchange(is_registered_, is_registered) && is_registered) {
      log::info("registered the DRA driver {}", names::kDraDriver);
    }
  }
  // Until the kubelet has accepted or refused the driver, the previous agent's slices stay, since
  // they are better than none.
  if (!pool.inventory->config.dra || (registration_status && !is_registered_)) {
    slices_->publish({});
  } else if (registration_status && !pool.node_uid.empty()) {
    slices_->publish(std::move(pool));
  }
  slices_->pump();
}

}  // namespace kerf
