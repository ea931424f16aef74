#include "scheduler/dra/claim_allocator.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "base/containers.h"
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
void narrow(DeviceNodeSelector& selector, const PublishedDevice& device, const Node& node) {
  if (!device.available_on.node.empty() || device.binds_to_node) selector = {node.name};
  if (!selector.node.empty() || !device.available_on.terms) return;
  const NodeSelectorTerm& term = *std::ranges::find_if(
      *device.available_on.terms,
      [&node](const NodeSelectorTerm& one) { return one.matches(node.name, node.labels); });
  if (!selector.terms) selector.terms.emplace(1);
  const auto add = [](const std::vector<Requirement>& more, std::vector<Requirement>& all) {
    for (const Requirement& one : more) {
      if (!contains(all, one)) all.push_back(one);
    }
  };
  add(term.labels.requirements, selector.terms->front().labels.requirements);
  add(term.name, selector.terms->front().name);
}

// Whether the node knows the MIG placement, if `id` names one.
bool has_placement(const Node& node, const std::string& id) {
  const std::optional<PlacementId> placement = PlacementId::parse(id);
  if (!placement) return true;
  const std::optional<std::size_t> gpu = find_gpu(node, id);
  return gpu && slices_of(*node.gpus[*gpu].mig_profiles, *placement) != 0;
}

// The more instances that this one would block, the greater the result.
MilliGpu room_lost_by(const Node& node, const NodeState& state,
                      const std::optional<GpuAllocation>& allocation) {
  if (!allocation || !allocation->is_on_demand()) return {};
  const MigProfiles& profiles = *node.gpus[allocation->gpu].mig_profiles;
  const MigSlices used = state.gpus[allocation->gpu].instances.used();
  return room_for_profiles(profiles, used) - room_for_profiles(profiles, used | allocation->slices);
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
    if (allocated_.emplace_back(allocation_of(use))) continue;
    for (const std::vector<DeviceRequest>& device_requests : use.spec->requests) {
      std::vector<Alternative>& alternatives = requests_.emplace_back();
      for (const DeviceRequest& device_request : device_requests) {
        const auto* device_class = object_store.find<DeviceClass>(device_request.device_class);
        if (device_class == nullptr) continue;
        alternatives.push_back(
            {allocated_.size() - 1, &device_request,
             object_store.devices().select(*device_class, device_request.selectors)});
      }
    }
  }
}

std::optional<ClaimAllocator::Allocated> ClaimAllocator::allocation_of(
    const ResourceClaimUse& use) const {
  if (!use.is_real()) return std::nullopt;
  for (const HeldDevices::Holding& held : ledger_->held_devices().holdings_of(use.claim)) {
    // The API server does not yet show the allocation that was chosen for an assumed pod.
    if (use.allocation ? held.allocation->has_the_devices_of(**use.allocation) : held.staying > 0) {
      return Allocated{held.allocation, true, held.pods > 0};
    }
  }
  return use.allocation ? std::optional(Allocated{*use.allocation}) : std::nullopt;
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
    MinGpuDemand demand;
    for (std::size_t i = 0; i < positions.size(); ++i) {
      const Alternative& one = requests_[i][positions[i]];
      demand =
          MinGpuDemand::both(std::move(demand), MinGpuDemand(*one.device_request, *one.selection));
    }
    Request request =
        demand.added_to(without_claim_demand(own), object_store_->devices().gpu_model_count());
    const bool says_more = request != own || !std::ranges::all_of(requests_, has_one);
    if (!demand.is_impossible() && says_more) all.push_back({positions, std::move(request)});
    if (!next_combination(positions, requests_)) break;
  }
  return all;
}

// Whether another claim or pod also holds the allocation's devices. That can happen only with two
// schedulers, or with a leader that lost its lease in the middle of a bind.
bool ClaimAllocator::is_contested(NodeId id, const DeviceAllocation& allocation) const {
  GpuAllocations gpu_allocations;
  add_claimed_gpus(ledger_->node(id), allocation, gpu_allocations);
  const auto is_overbooked = [&](const GpuAllocation& gpu_allocation) {
    GpuState left = ledger_->empty_state(id).gpus[gpu_allocation.gpu];
    for (const Booking& booking : ledger_->bookings(id)) {
      for (const GpuAllocation& other : booking.gpus) {
        if (other.gpu == gpu_allocation.gpu && !booking.is_for_a_waiting_pod()) {
          left.subtract(other);
        }
      }
    }
    return left.is_overbooked();
  };
  const auto has_other_holder = [this](const AllocatedDevice& one) {
    const auto* use = ledger_->held_devices().find(device_id(one.driver, one.pool, one.device));
    return !one.admin && one.gpu.empty() && use != nullptr && use->exclusive > 0 &&
           use->holders > 1;
  };
  return std::ranges::any_of(gpu_allocations, is_overbooked) ||
         std::ranges::any_of(allocation.devices, has_other_holder);
}

std::optional<FilterFailure> ClaimAllocator::take_allocated(NodeId id, NodeState& state,
                                                            Plan& plan) const {
  for (std::size_t claim = 0; claim < allocated_.size(); ++claim) {
    if (!allocated_[claim]) continue;
    const auto& [allocation, is_booked, has_pods] = *allocated_[claim];
    if (!allocation->available_on.includes(ledger_->node(id))) {
      return FilterFailure::kClaimElsewhere;
    }
    const auto is_withdrawn = [this](const AllocatedDevice& device) {
      return object_store_->devices().is_withdrawn(device);
    };
    if (!has_pods && std::ranges::any_of(allocation->devices, is_withdrawn)) {
      return FilterFailure::kDevice;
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

std::optional<DeviceCandidates> ClaimAllocator::candidates_on(const Node& node,
                                                              const NodeState& state,
                                                              const Alternative& one,
                                                              const DeviceSearch& search,
                                                              GpuSet preferred_gpus) const {
  const DeviceRequest& device_request = *one.device_request;
  if (device_request.all && object_store_->devices().has_incomplete_pool_on(node)) {
    return std::nullopt;
  }
  DeviceCandidates want{one.claim, &*pod_->constraints->resource_claims[one.claim].spec,
                        &device_request, device_request.count};
  std::size_t matching = 0;
  for (const auto matches : {one.selection->tied_to(node.name), one.selection->tied_to("")}) {
    for (const auto& [device, failed] : matches) {
      ledger_->work().add(2);
      const PublishedDevice& published = *device->published;
      if (!published.available_on.includes(node)) continue;
      auto share = consumption_of(published.capacity, device_request.capacity);
      matching += failed || share ? 1 : 0;
      if (failed || !share || !tolerates_all(device_request.tolerations, published.taints)) {
        continue;
      }
      if (published.gpu && !has_placement(node, published.gpu->uuid)) continue;
      DeviceOption option{device, published.shareable ? std::move(share) : std::nullopt};
      if (const auto gpu = published.gpu && !device_request.admin
                               ? find_gpu(node, published.gpu->uuid)
                               : std::nullopt) {
        if (!accepts(node.gpus[*gpu])) continue;
        const GpuDemand part = gpu_part_of(option.share, published.gpu->memory);
        if (part.is_share() && filters_.is_isolated()) continue;
        option.gpu = allocation_on(node, *gpu, part, published.gpu->uuid);
      }
      if (search.allows(want, option)) want.options.push_back(std::move(option));
    }
  }
  if (device_request.all) want.count = matching;
  if (want.options.empty() || (device_request.all && want.options.size() < matching)) {
    return std::nullopt;
  }
  // Devices with binding conditions go last. Of the others, the policy's choice comes first, and
  // then whatever leaves the least, so that GPUs and partitionable devices stay whole.
  std::ranges::stable_sort(want.options, {}, [&](const DeviceOption& option) {
    const std::optional<GpuAllocation>& gpu_allocation = option.gpu;
    return std::tuple(option.device->published->has_binding_conditions,
                      !gpu_allocation || !preferred_gpus.contains(gpu_allocation->gpu),
                      gpu_allocation ? state.gpus[gpu_allocation->gpu].free : MilliGpu(),
                      room_lost_by(node, state, gpu_allocation),
                      search.counters_left(*option.device));
  });
  return want;
}

void ClaimAllocator::record_picks(const Node& node, const DeviceSearch& search, Plan& plan) const {
  std::vector<DeviceAllocation> allocations(allocated_.size());
  for (const std::vector<Alternative>& alternatives : requests_) {
    for (const auto& [want, option] : search.picks()) {
      if (!contains(alternatives, want->device_request, &Alternative::device_request) ||
          want->claim != alternatives.front().claim) {
        continue;
      }
      const DevicePool& pool = *option->device->pool;
      const PublishedDevice& published = *option->device->published;
      DeviceAllocation& allocation = allocations[want->claim];
      allocation.devices.push_back({want->device_request->name, pool.driver(), pool.name(),
                                    published.name, want->device_request->admin, option->share});
      narrow(allocation.available_on, published, node);
    }
  }
  for (std::size_t claim = 0; claim < allocated_.size(); ++claim) {
    if (!allocated_[claim]) {
      plan.allocations[claim] =
          object_store_->devices().with_gpus(Shared(std::move(allocations[claim])));
    }
    if (!allocated_[claim] || !allocated_[claim]->is_booked) {
      add_claimed_gpus(node, *plan.allocations[claim], plan.gpus);
    }
  }
}

tl::expected<ClaimAllocator::Plan, FilterFailure> ClaimAllocator::plan(
    NodeId id, NodeState state, const Options& options) const {
  const Node& node = ledger_->node(id);
  Plan plan{std::vector<Shared<DeviceAllocation>>(allocated_.size())};
  if (const auto filter_failure = take_allocated(id, state, plan)) {
    return tl::unexpected(*filter_failure);
  }

  const std::int64_t steps =
      options.is_final || steps_wasted_ < kStepsPerPod ? kStepsPerNode : kFewSteps;
  DeviceSearch search(options.is_idle ? nullptr : &ledger_->held_devices(), state, steps);
  std::vector<std::vector<DeviceCandidates>> wants(requests_.size());
  for (std::size_t i = 0; i < requests_.size(); ++i) {
    for (std::size_t position = 0; position < requests_[i].size(); ++position) {
      if (options.variant != nullptr && options.variant->alternatives[i] != position) continue;
      auto want =
          candidates_on(node, state, requests_[i][position], search, options.preferred_gpus);
      if (want) wants[i].push_back(std::move(*want));
    }
    if (wants[i].empty()) return tl::unexpected(FilterFailure::kDevice);
  }
  const bool is_found = search_in_order(wants, search);
  ledger_->work().add(
      static_cast<std::size_t>(std::clamp<std::int64_t>(steps - search.steps_left(), 0, steps)));
  if (!is_found) {
    steps_wasted_ += std::max<std::int64_t>(steps - search.steps_left() - kFewSteps, 0);
    return tl::unexpected(FilterFailure::kDevice);
  }
  record_picks(node, search, plan);
  return plan;
}

}  // namespace kerf
