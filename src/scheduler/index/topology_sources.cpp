#include "scheduler/index/topology_sources.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"

namespace kerf {
namespace {

LevelSource read_level(const Ledger& ledger, const TopologySpec::Level& spec) {
  LevelSource level{spec.labels};
  if (!spec.alias.empty()) level.names.push_back(spec.alias);
  for (const NodeId node : ledger.nodes().in_order()) {
    std::optional<std::string>& value = level.values.emplace_back();
    for (const std::string& label : spec.labels) {
      const std::string* found = value ? nullptr : ledger.node(node).labels.find(label);
      if (found != nullptr) value = *found;
    }
  }
  return level;
}

// Reads the levels of those labels that some node with GPUs has.
std::vector<LevelSource> read_labels_in_use(const Ledger& ledger,
                                            std::span<const std::string_view> labels) {
  std::vector<LevelSource> levels;
  for (const std::string_view label : labels) {
    const auto has_it = [&](NodeId id) {
      const Node& node = ledger.node(id);
      return !node.gpus.empty() && node.labels.find(label) != nullptr;
    };
    if (std::ranges::any_of(ledger.nodes().in_order(), has_it)) {
      levels.push_back(read_level(ledger, {{std::string(label)}}));
    }
  }
  return levels;
}

// Whether most domains of `inner` have nodes in several domains of `outer`. One wrong label
// therefore does not change the order of the levels.
bool mostly_splits(const LevelSource& outer, const LevelSource& inner) {
  absl::flat_hash_map<std::string_view, std::pair<std::string_view, bool>> first_and_is_split;
  for (std::size_t rank = 0; rank < inner.values.size(); ++rank) {
    if (!inner.values[rank] || !outer.values[rank]) continue;
    auto& [first, is_split] =
        first_and_is_split.try_emplace(*inner.values[rank], *outer.values[rank], false)
            .first->second;
    is_split |= first != *outer.values[rank];
  }
  const auto split = std::ranges::count_if(first_and_is_split,
                                           [](const auto& entry) { return entry.second.second; });
  return 2 * split > std::ssize(first_and_is_split);
}

}  // namespace

std::ptrdiff_t TreeSource::grouped_nodes() const {
  std::ptrdiff_t most = 0;
  for (const LevelSource& level : levels) {
    if (contains(level.names, kHostnameLabel)) continue;
    most =
        std::max(most, std::ranges::count_if(level.values, &std::optional<std::string>::has_value));
  }
  return most;
}

std::vector<TreeSource> read_topology_specs(const Ledger& ledger, const ObjectStore& object_store,
                                            std::vector<std::string>& problems) {
  std::vector<const TopologySpec*> specs;
  for (const auto& [name, spec] : object_store.all<TopologySpec>()) specs.push_back(&spec);
  std::ranges::stable_sort(specs, {}, [](const TopologySpec* spec) { return spec->name.back(); });
  std::vector<TreeSource> trees;
  for (const TopologySpec* spec : specs) {
    const std::string name = in_quotes(spec->name.substr(0, spec->name.rfind('@')));
    if (!spec->problem.empty()) {
      problems.push_back(fmt::format("The Topology {} is ignored: {}", name, spec->problem));
      continue;
    }
    TreeSource tree{"the Topology " + name, {}, true};
    for (const TopologySpec::Level& level : spec->levels) {
      tree.levels.push_back(read_level(ledger, level));
    }
    const auto is_for_hosts = [](const LevelSource& one) {
      return contains(one.names, kHostnameLabel);
    };
    if (tree.grouped_nodes() > 0 || std::ranges::all_of(tree.levels, is_for_hosts)) {
      trees.push_back(std::move(tree));
    } else if (!ledger.nodes().in_order().empty()) {
      problems.push_back(
          fmt::format("The Topology {} is ignored: no node has any of its labels, other than a "
                      "host name. Are they misspelt?",
                      name));
    }
  }
  return trees;
}

TreeSource read_well_known_labels(const Ledger& ledger) {
  TreeSource tree{.origin = "the well-known labels"};
  for (const std::vector<std::string_view>& labels : well_known_networks()) {
    TreeSource network{tree.origin, read_labels_in_use(ledger, labels)};
    if (network.grouped_nodes() > tree.grouped_nodes()) tree = std::move(network);
  }
  // An NVLink domain may lie under one switch or span several, so the labels decide its place.
  if (auto nvlink = read_labels_in_use(ledger, well_known_nvlink_labels()); !nvlink.empty()) {
    const auto narrower = std::ranges::find_if(
        tree.levels, [&](const LevelSource& one) { return mostly_splits(one, nvlink.front()); });
    tree.levels.insert(narrower, std::move(nvlink.front()));
  }
  for (LevelSource& zones : read_labels_in_use(ledger, {&kZoneLabel, 1})) {
    tree.levels.insert(tree.levels.begin(), std::move(zones));
  }
  return tree;
}

}  // namespace kerf
