#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/flat_hash_map.h>

#include "scheduler/dra/cel/regex.h"
#include "scheduler/ledger/ledger.h"
#include "scheduler/store/object_store.h"

namespace kerf {

// One level of a tree, as its source describes it.
struct LevelSource {
  std::vector<std::string> names;  // The first is the one that is shown.
  // By Rank, the name of each node's domain. Domains under different parents may share a name.
  std::vector<std::optional<std::string>> values;
};

struct TreeSource {
  std::string origin;               // Such as `the Topology "racks"`.
  std::vector<LevelSource> levels;  // The widest comes first.
  // Whether a node with GPUs is expected to be in all its levels or in none.
  bool expects_all_levels = false;

  // The most nodes that one of its levels has. The level of host names does not count.
  std::ptrdiff_t grouped_nodes() const;
};

// Reads the trees that HyperNodes describe. It remembers which patterns match each node's name,
// because matching is slow and the tree is read again whenever a node changes.
class HyperNodeReader {
 public:
  // Appends a sentence to `problems` for each fault, and leaves out what the fault concerns.
  TreeSource read(const Ledger& ledger, const ObjectStore& object_store,
                  std::vector<std::string>& problems);

 private:
  struct Pattern {
    const HyperNode* domain = nullptr;
    cel::Regex regex;
  };

  void compile_patterns(const ObjectStore& object_store);
  const std::vector<const HyperNode*>& matching(const std::string& node);
  std::vector<const HyperNode*> leaves_by_rank(const Ledger& ledger,
                                               const ObjectStore& object_store,
                                               std::vector<std::string>& problems);

  std::optional<std::uint64_t> compiled_version_;
  std::vector<Pattern> patterns_;
  std::vector<std::string> pattern_problems_;
  absl::flat_hash_map<std::string, std::vector<const HyperNode*>> matches_;
};

// The trees of the Topology objects, in their order of precedence. Appends to `problems` as above.
std::vector<TreeSource> read_topology_specs(const Ledger& ledger, const ObjectStore& object_store,
                                            std::vector<std::string>& problems);

// The tree that follows from the well-known labels of the nodes with GPUs. It may have no levels.
TreeSource read_well_known_labels(const Ledger& ledger);

}  // namespace kerf
