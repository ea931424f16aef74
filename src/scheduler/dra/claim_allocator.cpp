#include "scheduler/dra/claim_allocator.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "scheduler/dra/devices/device_search.h"
#include "scheduler/dra/devices/min_gpu_demand.h"
#include "scheduler/filters/gpu_fit.h"

namespace kerf {
namespace {

// Advances to the next combination, with the last position changing fastest. Returns false after
// the last one.
template <typename Lists>
bool next_combination(std::vector<std::size_t>& positions, const Lists& lists) {
  for (std::size_t i = positions.size(); i-- > 0;) {
    if (++positions[i] < lists[i].size()) return true;
    positions[i] = 0;
  }
  return false;
}

bool fits_in_claims(const std::vector<const DeviceCandidates*>& wants) {
  std::size_t devices = 0;
  for (std::size_t i = 0; i < wants.size(); ++i) {
    devices = (i > 0 && wants[i - 1]->claim == wants[i]->claim ? devices : 0) + wants[i]->count;
    if (devices > kMaxDevicesPerClaim) return false;
  }
  return true;
}

// Tries the combinations of alternatives in order, and leaves the first that succeeds in `search`.
bool search_in_order(const std::vector<std::vector<DeviceCandidates>>& requests,
                     DeviceSearch& search) {
  std::vector<std::size_t> positions(requests.size());
  std::int64_t combinations_left = search.steps_left();
  do {
    std::vector<const DeviceCandidates*> wants(requests.size());
    for (std::size_t i = 0; i < wants.size(); ++i) wants[i] = &requests[i][positions[i]];
    if (fits_in_claims(wants) && search.run(std::move(wants))) return true;
  } while (std::min(search.steps_left(), --combinations_left) > 0 &&
           next_combination(positions, requests));
  return false;
}

// Narrows an allocation's node selector to the nodes from which `device` can be used too.
void narrow(DeviceNodeSelector& reach, const PublishedDevice& device, const Node& node) {
  if (!device.available_on.node.empty() || device.binds_to_node) reach = {node.name};
  if (!reach.node.empty() || !device.available_on.terms) return;
  const NodeSelectorTerm& term = *std::ranges::find_if(
      *device.available_on.terms,
      [&node](const NodeSelectorTerm& one) { return one.matches(node.name, node.labels); });
  if (!reach.terms) reach.terms.emplace(1);
  const auto add = [](const std::vector<Requirement>& more, std::vector<Requirement>& all) {
    for (const Requirement& one : more) {
      if (std::ranges::count(all, one) == 0) all.push_back(one);
    }
  };
  add(term.labels.requirements, reach.terms->front().labels.requirements);
  add(term.name, reach.terms->front().name);
}

}  // namespace

ClaimAllocator::ClaimAllocator(const Ledger& ledger, const ObjectStore& object_store,
                               const Pod& pod)
    : ledger_(&ledger),
      object_store_(&object_store),
      pod_(&pod),
      filters_{
          .models = pod.request.models, .pool = GpuPool::claims(), .extras = pod.request.extras} {
  for (const ResourceClaimUse& use : pod.constraints->resource_claims) {
    if (given_.emplace_back(given_to(use))) continue;
    for (const std::vector<DeviceRequest>& asks : use.spec->requests) {
      std::vector<Alternative>& alternatives = requests_.emplace_back();
      for (const DeviceRequest& ask : asks) {
        const auto* device_class = object_store.find<DeviceClass>(ask.device_class);
        if (device_class == nullptr) continue;
        alternatives.push_back(
            {given_.size() - 1, &ask, object_store.devices().select(*device_class, ask.selectors)});
      }
    }
  }
}

std::optional<ClaimAllocator::Given> ClaimAllocator::given_to(const ResourceClaimUse& use) const {
  if (!use.is_real()) return std::nullopt;
  for (const HeldDevices::Holding& held : ledger_->held_devices().holdings_of(use.claim)) {
    // The API server does not yet show the allocation that was chosen for an assumed pod.
    if (use.allocation ? held.allocation->has_the_devices_of(**use.allocation) : held.staying > 0) {
      return Given{held.allocation, true, held.pods > 0};
    }
  }
  return use.allocation ? std::optional(Given{*use.allocation}) : std::nullopt;
}

std::vector<ClaimAllocator::Variant> ClaimAllocator::variants() const {
  const Request& own = pod_->request;
  const auto has_one = [](const auto& alternatives) { return alternatives.size() == 1; };
  const auto has_none = [](const auto& alternatives) { return alternatives.empty(); };
  if (requests_.empty() || std::ranges::any_of(requests_, has_none) ||
      (!own.gpu.is_none() && std::ranges::all_of(requests_, has_one))) {
    return {};
  }
  std::vector<Variant> all;
  std::vector<std::size_t> positions(requests_.size());
  for (std::size_t tried = 0; tried < kMostVariants; ++tried) {
    MinGpuDemand guide;
    for (std::size_t i = 0; i < positions.size(); ++i) {
      const Alternative& one = requests_[i][positions[i]];
      guide = MinGpuDemand::both(std::move(guide), MinGpuDemand(*one.ask, *one.selection));
    }
    Request request =
        guide.added_to(without_claim_demand(own), object_store_->devices().gpu_model_count());
    const bool says_more = request != own || !std::ranges::all_of(requests_, has_one);
    if (!guide.is_impossible() && says_more) all.push_back({positions, std::move(request)});
    if (!next_combination(positions, requests_)) break;
  }
  return all;
}

// Whether another claim or pod also holds the allocation's devices. That can happen only with two
// schedulers, or with a leader that lost its lease in the middle of a bind.
bool ClaimAllocator::is_contested(NodeId id, const DeviceAllocation& allocation) const {
  GpuAllocations slices;
  add_claimed_gpus(ledger_->node(id), allocation, slices);
  const auto is_overbooked = [&](const GpuAllocation& slice) {
    GpuState left = ledger_->empty_state(id).gpus[slice.gpu];
    for (const Booking& booking : ledger_->bookings(id)) {
      for (const GpuAllocation& other : booking.gpus) {
        if (other.gpu != slice.gpu || booking.is_for_a_waiting_pod()) continue;
        left.free -= other.compute;
        left.free_mebibytes -= other.mebibytes;
      }
    }
    return left.free < MilliGpu() || left.free_mebibytes < 0;
  };
  const auto has_a_rival = [this](const AllocatedDevice& one) {
    const auto* use = ledger_->held_devices().find(device_id(one.driver, one.pool, one.device));
    return !one.admin && one.gpu.empty() && use != nullptr && use->exclusive > 0 &&
           use->holders > 1;
  };
  return std::ranges::any_of(slices, is_overbooked) ||
         std::ranges::any_of(allocation.devices, has_a_rival);
}

std::optional<FilterFailure> ClaimAllocator::take_given(NodeId id, NodeState& state,
                                                        Plan& plan) const {
  for (std::size_t claim = 0; claim < given_.size(); ++claim) {
    if (!given_[claim]) continue;
    const auto& [allocation, is_booked, has_pods] = *given_[claim];
    if (!allocation->available_on.includes(ledger_->node(id))) {
      return FilterFailure::kClaimElsewhere;
    }
    if (is_booked && !has_pods && is_contested(id, *allocation)) return FilterFailure::kDevice;
    plan.allocations[claim] = allocation;
    if (is_booked) continue;
    // The claim's other pods are victims in a plan, and the claim would keep its devices for this
    // pod.
    GpuAllocations kept;
    add_claimed_gpus(ledger_->node(id), *allocation, kept);
    if (!state.has_room_for(kept)) return FilterFailure::kDevice;
    state.take({.pod = Booking::kUnknownPods, .gpus = kept});
  }
  return std::nullopt;
}

bool ClaimAllocator::accepts(const Gpu& gpu) const {
  if (!is_within_uuid_lists(gpu, *filters_.extras)) return false;
  // The model names are those of whole GPUs, so they do not apply to a MIG instance.
  return GpuKind::of(gpu).suits(gpu.mig_profile.empty() ? filters_ : filters_.only_on({}));
}

std::optional<DeviceCandidates> ClaimAllocator::want_on(const Node& node, const NodeState& state,
                                                        const Alternative& one,
                                                        const DeviceSearch& search,
                                                        GpuSet preferred_gpus) const {
  const DeviceRequest& ask = *one.ask;
  if (ask.all && object_store_->devices().has_incomplete_pool_on(node)) return std::nullopt;
  DeviceCandidates want{one.claim, &*pod_->constraints->resource_claims[one.claim].spec, &ask,
                        ask.count};
  std::size_t matching = 0;
  for (const auto matches : {one.selection->tied_to(node.name), one.selection->tied_to("")}) {
    for (const auto& [device, failed] : matches) {
      const PublishedDevice& published = *device->published;
      if (!published.available_on.includes(node)) continue;
      auto share = consumption_of(published.capacity, ask.capacity);
      matching += failed || share ? 1 : 0;
      if (failed || !share || !tolerates_all(ask.tolerations, published.taints)) continue;
      DeviceOption option{device, published.shareable ? std::move(share) : std::nullopt};
      if (const auto gpu =
              published.gpu && !ask.admin ? find_gpu(node, published.gpu->uuid) : std::nullopt) {
        if (!accepts(node.gpus[*gpu])) continue;
        const GpuDemand part = gpu_part_of(option.share, published.gpu->memory);
        option.gpu = {static_cast<std::uint32_t>(*gpu), part.mebibytes_of(node.gpus[*gpu].memory),
                      part.each};
      }
      if (search.allows(want, option)) want.options.push_back(std::move(option));
    }
  }
  if (ask.all) want.count = matching;
  if (want.options.empty() || (ask.all && want.options.size() < matching)) return std::nullopt;
  // Devices with binding conditions go last. Of the others, the policy's choice comes first, and
  // then whatever leaves the least, so that GPUs and partitionable devices stay whole.
  std::ranges::stable_sort(want.options, {}, [&](const DeviceOption& option) {
    const std::optional<GpuAllocation>& slice = option.gpu;
    return std::tuple(option.device->published->has_binding_conditions,
                      !slice || !preferred_gpus.contains(slice->gpu),
                      slice ? state.gpus[slice->gpu].free : MilliGpu(),
                      search.counters_left(*option.device));
  });
  return want;
}

void ClaimAllocator::write_down(const Node& node, const DeviceSearch& search, Plan& plan) const {
  std::vector<DeviceAllocation> allocations(given_.size());
  for (const std::vector<Alternative>& alternatives : requests_) {
    for (const auto& [want, option] : search.picks()) {
      if (std::ranges::count(alternatives, want->ask, &Alternative::ask) == 0 ||
          want->claim != alternatives.front().claim) {
        continue;
      }
      const DevicePool& pool = *option->device->pool;
      const PublishedDevice& published = *option->device->published;
      DeviceAllocation& allocation = allocations[want->claim];
      allocation.devices.push_back({want->ask->name, pool.driver(), pool.name(), published.name,
                                    want->ask->admin, option->share});
      narrow(allocation.available_on, published, node);
    }
  }
  for (std::size_t claim = 0; claim < given_.size(); ++claim) {
    if (!given_[claim]) {
      plan.allocations[claim] =
          object_store_->devices().with_gpus(Shared(std::move(allocations[claim])));
    }
    if (!given_[claim] || !given_[claim]->is_booked) {
      add_claimed_gpus(node, *plan.allocations[claim], plan.gpus);
    }
  }
}

tl::expected<ClaimAllocator::Plan, FilterFailure> ClaimAllocator::plan(
    NodeId id, NodeState state, const Options& wishes) const {
  const Node& node = ledger_->node(id);
  Plan plan{std::vector<Shared<DeviceAllocation>>(given_.size())};
  if (const auto filter_failure = take_given(id, state, plan)) {
    return tl::unexpected(*filter_failure);
  }

  const std::int64_t steps =
      wishes.is_final || steps_wasted_ < kStepsPerPod ? kStepsPerNode : kFewSteps;
  DeviceSearch search(wishes.is_idle ? nullptr : &ledger_->held_devices(), state, steps);
  std::vector<std::vector<DeviceCandidates>> wants(requests_.size());
  for (std::size_t i = 0; i < requests_.size(); ++i) {
    for (std::size_t position = 0; position < requests_[i].size(); ++position) {
      if (wishes.variant != nullptr && wishes.variant->alternatives[i] != position) continue;
      auto want = want_on(node, state, requests_[i][position], search, wishes.preferred_gpus);
      if (want) wants[i].push_back(std::move(*want));
    }
    if (wants[i].empty()) return tl::unexpected(FilterFailure::kDevice);
  }
  if (!search_in_order(wants, search)) {
    steps_wasted_ += std::max<std::int64_t>(steps - search.steps_left() - kFewSteps, 0);
    return tl::unexpected(FilterFailure::kDevice);
  }
  write_down(node, search, plan);
  return plan;
}

}  // namespace kerf
