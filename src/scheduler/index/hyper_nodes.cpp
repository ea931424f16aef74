// The part of topology_sources.h that reads Volcano's HyperNodes.

#include <functional>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "base/containers.h"
#include "base/text.h"
#include "scheduler/index/topology_sources.h"

namespace kerf {
namespace {

using Parents = absl::flat_hash_map<const HyperNode*, const HyperNode*>;

// Only a link from a higher tier to a lower one is followed, so the result has no cycle.
Parents parents_of(const ObjectStore& object_store, std::vector<std::string>& problems) {
  Parents parents;
  for (const auto& [name, domain] : object_store.all<HyperNode>()) {
    if (!domain.problem.empty()) {
      problems.push_back(
          fmt::format("The HyperNode {} is ignored: {}", in_quotes(name), domain.problem));
    }
    for (const std::string& child_name : domain.children) {
      const auto* child = object_store.find<HyperNode>(child_name);
      if (child == nullptr) continue;
      if (child->tier >= domain.tier) {
        problems.push_back(fmt::format(
            "The HyperNode {} has the member {}, whose tier is not lower, as happens in a cycle. "
            "Kerf ignores that member.",
            in_quotes(name), in_quotes(child_name)));
      } else if (parents.try_emplace(child, &domain).first->second != &domain) {
        problems.push_back(fmt::format(
            "The HyperNode {} is a member of both {} and {}. Kerf goes "
            "by the first.",
            in_quotes(child_name), in_quotes(parents.at(child)->name), in_quotes(name)));
      }
    }
  }
  return parents;
}

}  // namespace

void HyperNodeReader::compile_patterns(const ObjectStore& object_store) {
  const std::uint64_t version = object_store.version<HyperNode>();
  if (std::exchange(compiled_version_, version) == version) return;
  patterns_.clear();
  pattern_problems_.clear();
  matches_.clear();
  for (const auto& [name, domain] : object_store.all<HyperNode>()) {
    for (const std::string& text : domain.node_patterns) {
      cel::Budget budget;
      if (auto regex = cel::Regex::compile(text, budget)) {
        patterns_.push_back({&domain, std::move(*regex)});
      } else {
        pattern_problems_.push_back(fmt::format("The HyperNode {} has the invalid pattern {}.",
                                                in_quotes(name), in_quotes(text)));
      }
    }
  }
}

const std::vector<const HyperNode*>& HyperNodeReader::matching(const std::string& node) {
  const auto [entry, is_new] = matches_.try_emplace(node);
  for (std::size_t i = 0; is_new && i < patterns_.size(); ++i) {
    cel::Budget budget;
    if (patterns_[i].regex.occurs_in(node, budget).value_or(false)) {
      entry->second.push_back(patterns_[i].domain);
    }
  }
  return entry->second;
}

// A node that several HyperNodes select belongs to the first of the lowest tier.
std::vector<const HyperNode*> HyperNodeReader::leaves_by_rank(const Ledger& ledger,
                                                              const ObjectStore& object_store,
                                                              std::vector<std::string>& problems) {
  const NodeIndex& nodes = ledger.nodes();
  std::vector<const HyperNode*> leaves(nodes.in_order().size());
  std::set<std::pair<std::string_view, std::string_view>> overlaps;
  const auto add = [&](Rank rank, const HyperNode* domain) {
    const HyperNode*& leaf = leaves[rank];
    if (leaf != nullptr && leaf != domain && leaf->tier == domain->tier) {
      overlaps.insert(std::minmax(std::string_view(leaf->name), std::string_view(domain->name)));
    }
    if (leaf == nullptr ||
        std::tie(domain->tier, domain->name) < std::tie(leaf->tier, leaf->name)) {
      leaf = domain;
    }
  };
  for (const auto& [name, domain] : object_store.all<HyperNode>()) {
    for (const std::string& node : domain.nodes) {
      if (const auto id = ledger.find_node(node)) add(nodes.rank_of(*id), &domain);
    }
    for (const LabelSelector& selector : domain.node_selectors) {
      for (const Rank rank : nodes.matching(selector).ranks()) add(rank, &domain);
    }
  }
  if (matches_.size() > 2 * leaves.size()) matches_.clear();
  for (Rank rank = 0; !patterns_.empty() && rank < leaves.size(); ++rank) {
    for (const HyperNode* domain : matching(ledger.node(nodes.in_order()[rank]).name)) {
      add(rank, domain);
    }
  }
  for (const auto& [first, second] : overlaps) {
    problems.push_back(
        fmt::format("The HyperNodes {} and {} have nodes in common. Kerf counts "
                    "those to the first.",
                    in_quotes(first), in_quotes(second)));
  }
  return leaves;
}

TreeSource HyperNodeReader::read(const Ledger& ledger, const ObjectStore& object_store,
                                 std::vector<std::string>& problems) {
  TreeSource tree{.origin = "the HyperNodes"};
  compile_patterns(object_store);
  if (object_store.all<HyperNode>().empty()) return tree;
  append(problems, pattern_problems_);
  const Parents parents = parents_of(object_store, problems);
  const std::vector<const HyperNode*> leaves = leaves_by_rank(ledger, object_store, problems);

  std::map<int, std::set<std::string>, std::greater<>> names_by_tier;
  for (const auto& [name, domain] : object_store.all<HyperNode>()) {
    if (domain.problem.empty()) names_by_tier[domain.tier].insert(domain.tier_name);
  }
  if (names_by_tier.size() > kMaxTopologyLevels) {
    problems.push_back(fmt::format("The HyperNodes are ignored: they have more than {} tiers.",
                                   kMaxTopologyLevels));
    return tree;
  }
  for (auto& [tier, names] : names_by_tier) {
    LevelSource& level = tree.levels.emplace_back(LevelSource{{level_of_tier(tier)}});
    names.erase("");
    append(level.names, names);
    // A node's domain is the widest HyperNode above it that is not above this tier.
    for (const HyperNode* domain : leaves) {
      std::optional<std::string>& value = level.values.emplace_back();
      while (domain != nullptr && domain->tier <= tier) {
        value = domain->name;
        const auto* parent = find_or_null(parents, domain);
        domain = parent != nullptr ? *parent : nullptr;
      }
    }
  }
  return tree;
}

}  // namespace kerf
