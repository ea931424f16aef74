#include "k8s/fields/gpu_layout.h"

#include <algorithm>
#include <list>
#include <tuple>

#include "model/limits.h"

namespace kerf {
namespace {

// A part under construction, with the containers that use it.
struct PartDraft {
  GpuPart part;
  int running = 0;                  // How many whole GPUs are held by sidecars and app containers.
  bool belongs_to_sidecar = false;  // Whether the part is a sidecar's share.
  std::vector<GpuContainer*> users;
};

using PartDrafts = std::list<PartDraft>;

void add_whole_gpus(GpuContainer& container, const GpuPool& pool, PartDrafts& drafts) {
  auto draft = std::ranges::find(drafts, pool, [](const PartDraft& one) { return one.part.pool; });
  if (draft == drafts.end()) draft = drafts.insert(draft, {{{}, pool}});
  const int needed = std::min(draft->running + container.request.demand.count, kMaxGpusPerPod);
  container.first = static_cast<std::size_t>(draft->running);
  draft->part.demand = GpuDemand::whole(std::max(draft->part.demand.count, needed));
  if (container.role != ContainerRole::kInit) draft->running = needed;
  draft->users.push_back(&container);
}

void add_shares(GpuContainer& container, PartDrafts& drafts) {
  const GpuDemand& requested = container.request.demand;
  const auto memory_form = [](const GpuDemand& demand) {
    return std::pair(demand.memory > Bytes(), demand.memory_part > MilliGpu());
  };
  auto draft = std::ranges::find_if(drafts, [&](const PartDraft& one) {
    return container.role == ContainerRole::kInit && one.part.pool.is_shares() &&
           !one.belongs_to_sidecar && memory_form(one.part.demand) == memory_form(requested);
  });
  if (draft == drafts.end()) {
    draft = drafts.insert(draft, {{{}, GpuPool::shares()}});
    draft->belongs_to_sidecar = container.role == ContainerRole::kSidecar;
  }
  GpuDemand& demand = draft->part.demand;
  demand = {std::max(demand.count, requested.count), std::max(demand.each, requested.each),
            std::max(demand.memory, requested.memory),
            std::max(demand.memory_part, requested.memory_part)};
  draft->users.push_back(&container);
}

}  // namespace

std::vector<GpuPart> lay_out_gpus(std::vector<GpuContainer>& containers) {
  PartDrafts drafts;
  std::vector<GpuContainer*> sharing_inits;
  for (GpuContainer& container : containers) {
    const GpuPool pool = *pool_of_resource(container.request.resource);
    if (!pool.is_shares()) {
      add_whole_gpus(container, pool, drafts);
    } else if (container.role != ContainerRole::kInit) {
      add_shares(container, drafts);
    } else {
      sharing_inits.push_back(&container);
    }
  }
  for (GpuContainer* container : sharing_inits) add_shares(*container, drafts);

  const auto difficulty = [](const PartDraft& draft) {
    const auto& [demand, pool] = draft.part;
    return std::tuple(!pool.is_any_model() && !pool.is_shares(), demand.each, demand.count);
  };
  drafts.sort(
      [&](const PartDraft& a, const PartDraft& b) { return difficulty(a) > difficulty(b); });
  std::vector<GpuPart> parts;
  std::size_t start = 0;
  for (PartDraft& draft : drafts) {
    for (GpuContainer* user : draft.users) user->first += start;
    start += static_cast<std::size_t>(draft.part.demand.count);
    // Dropping the pool makes a share the same request whichever kind of file it comes from.
    if (draft.part.demand.is_share()) draft.part.pool = GpuPool();
    parts.push_back(std::move(draft.part));
  }
  return parts;
}

}  // namespace kerf
