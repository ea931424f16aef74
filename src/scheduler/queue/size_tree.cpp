#include "scheduler/queue/size_tree.h"

#include <tuple>

#include "base/random.h"

namespace kerf {

void JobSummary::add(const JobSummary& other) {
  least.reduce_to(other.least);
  for (std::size_t i = 0; i < signatures.size(); ++i) {
    if (signatures[i] != other.signatures[i]) signatures[i] = 0;
  }
}

void SizeTree::Vertex::summarise() {
  subtree = own;
  if (before) subtree.add(before->subtree);
  if (behind) subtree.add(behind->subtree);
}

void SizeTree::insert(QueuedPod queued, const JobSummary& job) {
  insert_under(root_, std::make_unique<Vertex>(queued, mix_bits(queued.id.index()), job, job));
}

void SizeTree::erase(QueuedPod queued) { erase_under(root_, queued); }

void SizeTree::insert_under(Link& root, Link added) {
  if (root && root->weight >= added->weight) {
    root->subtree.add(added->own);
    Link& side = QueueOrder()(added->queued, root->queued) ? root->before : root->behind;
    insert_under(side, std::move(added));
    return;
  }
  std::tie(added->before, added->behind) = split(std::move(root), added->queued);
  added->summarise();
  root = std::move(added);
}

void SizeTree::erase_under(Link& root, QueuedPod queued) {
  if (root->queued.id == queued.id) {
    root = join(std::move(root->before), std::move(root->behind));
    return;
  }
  erase_under(QueueOrder()(queued, root->queued) ? root->before : root->behind, queued);
  root->summarise();
}

std::pair<SizeTree::Link, SizeTree::Link> SizeTree::split(Link root, QueuedPod queued) {
  if (!root) return {};
  const bool goes_before = QueueOrder()(root->queued, queued);
  Link& inner = goes_before ? root->behind : root->before;
  std::pair<Link, Link> parts = split(std::move(inner), queued);
  Link& own_part = goes_before ? parts.first : parts.second;
  inner = std::move(own_part);
  root->summarise();
  own_part = std::move(root);
  return parts;
}

SizeTree::Link SizeTree::join(Link before, Link behind) {
  if (!before) return behind;
  if (!behind) return before;
  if (before->weight >= behind->weight) {
    before->behind = join(std::move(before->behind), std::move(behind));
    before->summarise();
    return before;
  }
  behind->before = join(std::move(before), std::move(behind->before));
  behind->summarise();
  return behind;
}

std::optional<QueuedPod> SizeTree::find(const QueuedPod* after,
                                        absl::FunctionRef<bool(const JobSummary&)> promising,
                                        absl::FunctionRef<bool(const Pod&)> accepts) const {
  return find_under(root_.get(), after, promising, accepts);
}

std::optional<QueuedPod> SizeTree::find_under(const Vertex* root, const QueuedPod* after,
                                              absl::FunctionRef<bool(const JobSummary&)> promising,
                                              absl::FunctionRef<bool(const Pod&)> accepts) {
  if (root == nullptr || !promising(root->subtree)) return std::nullopt;
  if (after != nullptr && !QueueOrder()(*after, root->queued)) {
    return find_under(root->behind.get(), after, promising, accepts);
  }
  if (const auto earlier = find_under(root->before.get(), after, promising, accepts)) {
    return earlier;
  }
  if (promising(root->own) && accepts(*root->queued.pod)) return root->queued;
  return find_under(root->behind.get(), nullptr, promising, accepts);
}

}  // namespace kerf
