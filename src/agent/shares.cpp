#include "agent/shares.h"

#include <algorithm>

#include <fmt/format.h>

#include "agent/grant.h"
#include "base/text.h"

namespace kerf {

std::vector<ListedDevice> share_tokens(std::size_t gpus) {
  std::vector<ListedDevice> tokens(gpus * static_cast<std::size_t>(kWholeGpu.count()));
  for (std::size_t i = 0; i < tokens.size(); ++i) tokens[i].id = std::to_string(i);
  return tokens;
}

Result<std::vector<GpuGrant>> check_shares(const KubeletAdmission& admission,
                                           const Offering& offering, const GrantBook& book,
                                           const ClaimBook& claims) {
  if (!admission.pod) return failed("the agent cannot tell which pod this share is for");
  if (admission.pod->chosen.empty()) {
    return failed(
        "no GPU was chosen for this share. Leave out nodeName, and set schedulerName: kerf");
  }
  if (admission.chosen() == nullptr) {
    return failed("the annotation kerf.dev/gpus does not match the container's limits");
  }
  const GpuDemand& demand = admission.container->ask.demand;
  std::vector<GpuGrant> shares;
  for (const GpuGrant& chosen : *admission.chosen()) {
    const auto offer = std::ranges::find(offering.plan.shareable, chosen.uuid, &Offer::uuid);
    if (offer == offering.plan.shareable.end() || !offering.is_healthy(*offer)) {
      return failed("GPU {} is faulty, or is not offered for shares", in_quotes(chosen.uuid));
    }
    const Bytes memory = offering.discovery.gpus[offer->gpu].memory;
    shares.push_back({chosen.uuid, demand.each, demand.mebibytes_of(memory)});
    GpuGrant use = book.use_with(*admission.pod, *admission.container, shares.back());
    add_to(use, claims.use_of(chosen.uuid));
    if (use.milli > kWholeGpu || kMebibyte * use.mebibytes > memory) {
      return failed("GPU {} has no room for this share", offer->index);
    }
  }
  return shares;
}

Grant grant_for_shares(const Offering& offering, const std::vector<GpuGrant>& shares) {
  Offers offers;
  std::vector<GpuGrant> in_order;  // In which the container will see its GPUs.
  for (const Offer& offer : offering.plan.shareable) {
    const auto share = std::ranges::find(shares, offer.uuid, &GpuGrant::uuid);
    if (share == shares.end()) continue;
    offers.push_back(&offer);
    in_order.push_back(*share);
  }
  Grant grant = grant_for(offering, offers);
  grant.variables.merge(share_variables(in_order));
  return grant;
}

Variables share_variables(const std::vector<GpuGrant>& shares) {
  std::vector<std::int64_t> millis;
  std::vector<std::int64_t> mebibytes;
  for (const GpuGrant& share : shares) {
    millis.push_back(share.milli.count());
    mebibytes.push_back(share.mebibytes);
  }
  return {{"KERF_GPU_MILLI", fmt::format("{}", fmt::join(millis, ","))},
          {"KERF_GPU_MEMORY_MIB", fmt::format("{}", fmt::join(mebibytes, ","))}};
}

}  // namespace kerf
