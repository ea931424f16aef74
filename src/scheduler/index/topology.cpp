#include "scheduler/index/topology.h"

#include <algorithm>
#include <optional>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"

namespace kerf {

Topology::Topology(const Ledger& ledger, const ObjectStore& object_store,
                   HyperNodeReader& hyper_nodes)
    : ledger_(&ledger) {
  std::vector<TreeSource> sources = read_topology_specs(ledger, object_store, problems_);
  sources.push_back(hyper_nodes.read(ledger, object_store, problems_));
  sources.push_back(read_well_known_labels(ledger));
  std::ranges::stable_partition(sources,
                                [](const TreeSource& one) { return one.grouped_nodes() > 0; });
  ledger.work().add(ledger.nodes().in_order().size());
  for (const TreeSource& source : sources) {
    if (source.levels.empty()) continue;
    if (trees_.empty()) find_partly_labelled(source);
    add_tree(source);
  }
  // A cluster may serve one object in several API versions.
  std::ranges::sort(problems_);
  problems_.erase(std::ranges::unique(problems_).begin(), problems_.end());
}

void Topology::add_tree(const TreeSource& source) {
  std::vector<Level>& tree = trees_.emplace_back();
  std::vector<std::string> paths(ledger_->nodes().in_order().size());
  for (const LevelSource& level : source.levels) {
    std::vector<std::optional<std::string>> values(paths.size());
    for (Rank rank = 0; rank < paths.size(); ++rank) {
      if (!tree.empty()) paths[rank] += '/';
      if (level.values[rank]) values[rank] = paths[rank] += *level.values[rank];
    }
    ledger_->work().add(4 * paths.size());
    tree.push_back({level.names, TopologyLevel(values)});
  }
}

void Topology::find_partly_labelled(const TreeSource& source) {
  const std::span<const NodeId> nodes = ledger_->nodes().in_order();
  for (Rank rank = 0; rank < nodes.size(); ++rank) {
    if (ledger_->node(nodes[rank]).gpus.empty()) continue;
    const LevelSource* missing = nullptr;
    const LevelSource* present = nullptr;
    bool has_a_gap = false;
    for (const LevelSource& level : source.levels) {
      if (!level.values[rank]) {
        if (missing == nullptr) missing = &level;
      } else if (level.names.front() != kHostnameLabel) {
        present = &level;
        has_a_gap |= missing != nullptr;
      }
    }
    if (missing == nullptr || present == nullptr || !(has_a_gap || source.expects_all_levels)) {
      continue;
    }
    partly_labelled_.emplace_back(
        nodes[rank],
        fmt::format("Of the levels in {}, it has the label {} but lacks {}. So a gang that is kept "
                    "to one domain of that level, or of a narrower one, cannot use it together "
                    "with fully labelled nodes.",
                    source.origin, in_quotes(present->names.front()),
                    in_quotes(missing->names.front())));
  }
}

std::span<const Topology::Level> Topology::levels() const {
  return trees_.empty() ? std::span<const Level>() : trees_.front();
}

const TopologyLevel* Topology::racks() const {
  const TopologyLevel* narrowest = nullptr;
  for (const Level& level : levels()) {
    if (!level.domains.is_per_node()) narrowest = &level.domains;
  }
  return narrowest;
}

std::span<const Topology::Level> Topology::from(const std::string& name) const {
  const std::optional<int> tier = tier_of_level(name);
  const auto is_meant = [&](const Level& level) {
    const std::optional<int> own = tier ? tier_of_level(level.names.front()) : std::nullopt;
    return own ? *own <= *tier : contains(level.names, name);
  };
  for (const std::vector<Level>& tree : trees_) {
    const auto found = std::ranges::find_if(tree, is_meant);
    if (found != tree.end()) return {found, tree.end()};
  }
  return {};
}

const TopologyLevel& Topology::level(const std::string& name) const {
  const NodeIndex& nodes = ledger_->nodes();
  if (name.empty()) return nodes.whole_cluster();
  const std::span<const Level> levels = from(name);
  if (levels.empty()) return nodes.level(name);
  // Volcano puts the whole cluster in the tier above its highest HyperNode.
  const auto is_the_top = [&levels](const auto& tree) { return tree.data() == levels.data(); };
  const bool is_above_all = tier_of_level(name) > tier_of_level(levels.front().names.front()) &&
                            std::ranges::any_of(trees_, is_the_top);
  return is_above_all ? nodes.whole_cluster() : levels.front().domains;
}

Topology::Nested Topology::levels_under(const std::string& name) const {
  Nested nested;
  const TopologyLevel* own = &level(name);
  for (const Level& one : name.empty() ? levels() : from(name)) {
    if (&one.domains != own) nested.push_back(&one.domains);
  }
  return nested;
}

const TopologyLevel& Topology::intersection(const TopologyLevel& outer,
                                            const TopologyLevel& inner) const {
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the indexes own all levels.
  if (&outer == &ledger_->nodes().whole_cluster()) return inner;
  const std::pair key(&outer, &inner);
  if (const TopologyLevel* known = find_or_null(intersections_, key)) return *known;
  std::vector<std::optional<std::string>> values(ledger_->nodes().in_order().size());
  ledger_->work().add(4 * values.size());
  for (const Rank rank : (outer.labelled() & inner.labelled()).ranks()) {
    values[rank] =
        outer[*outer.domain_of(rank)].value() + '\0' + inner[*inner.domain_of(rank)].value();
  }
  return intersections_.try_emplace(key, values).first->second;
}

}  // namespace kerf
