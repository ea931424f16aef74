#include "k8s/fields/gpu_layout.h"

#include <algorithm>
#include <list>
#include <map>
#include <tuple>

#include "model/limits.h"

namespace kerf {
namespace {

// A part under construction, with the containers that use it.
struct PartDraft {
  GpuPart part;
  int running = 0;  // How many whole GPUs are held by sidecars and app containers.
  std::vector<GpuContainer*> users;
};

struct PartDrafts {
  std::list<PartDraft> all;
  std::map<GpuPool, PartDraft*> whole_by_pool;
  // The first share that init containers may reuse, for each way of requesting memory.
  std::map<std::pair<bool, bool>, PartDraft*> reusable_shares;

  PartDraft* add(const GpuPool& pool) { return &all.emplace_back(PartDraft{{{}, pool}}); }
};

void add_whole_gpus(GpuContainer& container, const GpuPool& pool, PartDrafts& drafts) {
  PartDraft*& draft = drafts.whole_by_pool[pool];
  if (draft == nullptr) draft = drafts.add(pool);
  const int needed = std::min(draft->running + container.request.demand.count, kMaxGpusPerPod);
  container.first = static_cast<std::size_t>(draft->running);
  draft->part.demand = GpuDemand::whole(std::max(draft->part.demand.count, needed));
  if (container.role != ContainerRole::kInit) draft->running = needed;
  draft->users.push_back(&container);
}

void add_shares(GpuContainer& container, PartDrafts& drafts) {
  const GpuDemand& requested = container.request.demand;
  PartDraft*& reusable =
      drafts.reusable_shares[{requested.memory > Bytes(), requested.memory_part > MilliGpu()}];
  const bool reuses = container.role == ContainerRole::kInit && reusable != nullptr;
  PartDraft* draft = reuses ? reusable : drafts.add(GpuPool::shares());
  if (reusable == nullptr && container.role != ContainerRole::kSidecar) reusable = draft;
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
  drafts.all.sort(
      [&](const PartDraft& a, const PartDraft& b) { return difficulty(a) > difficulty(b); });
  std::vector<GpuPart> parts;
  std::size_t start = 0;
  for (PartDraft& draft : drafts.all) {
    for (GpuContainer* user : draft.users) user->first += start;
    start += static_cast<std::size_t>(draft.part.demand.count);
    // Dropping the pool makes a share the same request whichever kind of file it comes from.
    if (draft.part.demand.is_share()) draft.part.pool = GpuPool();
    parts.push_back(std::move(draft.part));
  }
  return parts;
}

}  // namespace kerf
