#include "node/dra/dra_plugin.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "k8s/client/api_client.h"
#include "node/container/cdi_spec.h"
#include "node/dra/claim_allocation.h"

namespace kerf {
namespace {

Result<> check_uid(const ClaimReference& claim) {
  return is_plain_uid(claim.uid) ? Result<>() : failed("{} is not a UID", in_quotes(claim.uid));
}

// A claim is booked before its spec is written, and released after its spec is removed. So at
// whatever point the agent is killed, no container can be given a GPU that the ledger has as free.

Result<> remove_spec_and_release(NodeGpuLedger::Locked& ledger, const std::string& uid) {
  KERF_TRY(remove_claim_spec(ledger.inventory()->config, uid));
  return ledger.release_claim(uid);
}

Result<std::vector<PreparedDevice>> book_and_write_spec(NodeGpuLedger::Locked ledger,
                                                        const std::string& uid,
                                                        const AllocatedClaim& claim) {
  const auto known = ledger.prepared_claims().find(uid);
  const bool is_new = known == ledger.prepared_claims().end() || known->second != claim;
  KERF_TRY(check_claimed_devices(claim, *ledger.inventory(), is_new));
  if (is_new) {
    // The kubelet asks for a claim only when it is done with any earlier one of that name.
    for (const auto& [other_uid, other] : std::map(ledger.prepared_claims())) {
      if (other.name == claim.name && other_uid != uid) {
        KERF_TRY(remove_spec_and_release(ledger, other_uid));
      }
    }
    KERF_TRY(ledger.book_claim(uid, claim));
  }
  for (const ClaimedDevice& device : claim.devices) {
    if (!device.is_admin_access()) KERF_TRY(ledger.await_instance(device.amount.uuid));
  }
  return write_claim_spec(*ledger.inventory(), uid, claim);
}

}  // namespace

Result<std::vector<PreparedDevice>> DraPlugin::prepare(const ClaimReference& claim) const {
  auto devices = fetch(claim, *ledger_->inventory()).and_then([&](const AllocatedClaim& allocated) {
    return book_and_write_spec(ledger_->lock(), claim.uid, allocated);
  });
  if (!devices) {
    log::write(log::Level::kWarning, "refused a claim",
               {{"claim", namespaced_name(claim.name_space, claim.name)},
                {"why", devices.error().message}});
  }
  return devices;
}

Result<> DraPlugin::unprepare(const ClaimReference& claim) const {
  KERF_TRY(check_uid(claim));
  NodeGpuLedger::Locked ledger = ledger_->lock();
  return remove_spec_and_release(ledger, claim.uid);
}

Result<> DraPlugin::sync_claims() {
  NodeGpuLedger::Locked ledger = ledger_->lock();
  for (const std::string& uid : ledger.find_abandoned_claims(steady_now())) {
    log::warn("releasing the claim {}, which no pod on this node uses",
              ledger.prepared_claims().at(uid).name);
    KERF_TRY(remove_spec_and_release(ledger, uid));
  }
  const std::shared_ptr<const NodeInventory>& inventory = ledger.inventory();
  const bool are_outdated = std::exchange(inventory_at_last_sync_, inventory) != inventory;
  Result<> outcome;
  for (const auto& [uid, claim] : ledger.prepared_claims()) {
    if (!are_outdated && path_exists(claim_spec_path(inventory->config, uid))) continue;
    if (const auto written = write_claim_spec(*inventory, uid, claim); !written) {
      // The old spec must go, since a device node in it may belong to another GPU by now.
      outcome = remove_claim_spec(inventory->config, uid);
      if (outcome) outcome = Failure(written.error());
    }
  }
  return outcome;
}

Result<AllocatedClaim> DraPlugin::fetch(const ClaimReference& claim,
                                        const NodeInventory& inventory) const {
  KERF_TRY(check_uid(claim));
  // This call has its own client, because the main loop may be stuck in the GPU driver.
  const HttpResponse response =
      ApiClient(access_).call({.path = path_in_namespace(claim.name_space, "resourceclaims",
                                                         claim.name, "apis/resource.k8s.io/v1"),
                               .timeout = Millis(10'000)});
  if (!response.ok()) {
    const auto prepared = ledger_->prepared_claims();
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

}  // namespace kerf
