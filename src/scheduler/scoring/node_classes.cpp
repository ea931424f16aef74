#include "scheduler/scoring/node_classes.h"

namespace kerf {

NodeClasses::NodeClasses(const Ledger& ledger, std::span<const NodeId> nodes_in_order)
    : free_totals_(ledger), memberships_(ledger.node_id_limit()) {
  Rank rank = 0;
  for (const NodeId node : nodes_in_order) {
    memberships_[node.index()] = {rank++, acquire(ledger.state(node))};
    join(memberships_[node.index()]);
  }
}

void NodeClasses::update(NodeId node, const NodeState& state) {
  Membership& member = memberships_[node.index()];
  const ClassId old_class = member.of;
  const ClassId new_class = acquire(state);
  if (new_class != old_class) {
    leave(member);
    member.of = new_class;
    join(member);
  }
  states_.release(old_class);
}

ClassId NodeClasses::acquire(NodeState state) {
  // Whole GPUs are taken from the front, so where a node mixes models, their order matters.
  for (auto first = state.gpus.begin(); first != state.gpus.end();) {
    const auto last = std::find_if(first, state.gpus.end(), [model = first->model](GpuState gpu) {
      return gpu.model != model;
    });
    std::sort(first, last);
    first = last;
  }
  const ClassId id = states_.acquire(state);
  if (id.index() >= stamps_.size()) {
    members_.emplace_back();
    first_members_.emplace_back();
    stamps_.emplace_back();
    largest_free_gpus_.emplace_back();
  }
  largest_free_gpus_[id.index()] = states_[id].largest_free_gpu;
  return id;
}

Rank NodeClasses::first_of(const Members& members) {
  const auto [index, bits] = *members.begin();
  return (index * NodeSet::kWordBits) + static_cast<Rank>(std::countr_zero(bits));
}

void NodeClasses::join(const Membership& member) {
  free_totals_.add(states_[member.of]);
  Members& members = members_[member.of.index()];
  if (members.empty()) {
    all_.insert(member.of);
    if (largest_free_gpu(member.of) > MilliGpu()) with_free_gpu_.insert(member.of);
  }
  members[member.rank / NodeSet::kWordBits] |= NodeSet::bit_of(member.rank);
  if (first_of(members) == member.rank) {
    first_members_[member.of.index()] = member.rank;
    announce(member.of);
  }
}

void NodeClasses::leave(const Membership& member) {
  free_totals_.remove(states_[member.of]);
  Members& members = members_[member.of.index()];
  const auto word = members.find(member.rank / NodeSet::kWordBits);
  word->second &= ~NodeSet::bit_of(member.rank);
  if (word->second == 0) members.erase(word);
  if (!members.empty()) {
    first_members_[member.of.index()] = first_of(members);
    return;
  }
  stamps_[member.of.index()] = 0;
  all_.erase(member.of);
  if (largest_free_gpu(member.of) > MilliGpu()) with_free_gpu_.erase(member.of);
}

void NodeClasses::announce(ClassId id) {
  // A reader that is more announcements behind than there are classes scans the classes instead.
  if (announced_.size() >= 2 * stamps_.size()) {
    const std::size_t dropped = announced_.size() - stamps_.size();
    announced_.erase(announced_.begin(), announced_.begin() + static_cast<std::ptrdiff_t>(dropped));
    forgotten_ += dropped;
  }
  announced_.push_back(id);
  stamps_[id.index()] = latest();
}

}  // namespace kerf
