#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "model/pod_constraints.h"

namespace kerf {

// Counts some of a gang's pods into the tree that its GangSpec describes, and tells whether they
// are enough. Counting one pod takes time in proportion to the depth of the tree.
//
//   gang: 2 of its subgroups ─┬─ a: 4 pods
//                             ├─ b: 4 pods
//                             └─ c: all of its subgroups ─┬─ leader: 1 pod
//                                                         └─ workers: 3 pods
class GangTree {
 public:
  // Identifies the gang itself or one of its subgroups.
  using Vertex = std::size_t;
  static constexpr Vertex kRoot = 0;

  GangTree() : vertices_(1) {}
  // `spec` must outlive the tree and its copies.
  explicit GangTree(const GangSpec& spec);

  // The innermost subgroup that a pod belongs to, or the root.
  Vertex vertex_of(const PodConstraints& pod);

  // Adds this many pods to the vertex, or removes some if the number is negative.
  void count(Vertex vertex, int pods);
  // Removes a pod from the vertex, unless that would leave `goal` incomplete.
  bool remove_if_spare(Vertex vertex, Vertex goal = kRoot);

  // Makes the gang need `more` pods than it has now, whatever its spec says.
  void need_more(int more);

  bool is_complete(Vertex vertex = kRoot) const { return vertices_[vertex].is_complete(); }
  bool is_flat() const { return vertices_.size() == 1; }
  bool is_within(Vertex vertex, Vertex ancestor) const;
  // The outermost incomplete subgroup that is or contains `vertex`.
  std::optional<Vertex> incomplete_around(Vertex vertex) const;

  const std::string& name_of(Vertex vertex) const { return vertices_[vertex].name; }
  // The subgroups that are or contain `vertex` and have topology rules, the outermost first.
  std::vector<std::pair<Vertex, const TopologyRules*>> topology_around(Vertex vertex) const;

  // A sentence that names a subgroup which keeps `goal` incomplete, or "" if it only lacks pods.
  std::string describe_shortfall(Vertex goal) const;

 private:
  struct Counts {
    std::string name;
    Vertex parent = kRoot;
    int minimum = 0;
    int subgroups_needed = 0;
    int subgroups = 0;
    int pods = 0;
    int complete_subgroups = 0;
    const TopologyRules* topology = nullptr;

    bool is_complete() const { return pods >= minimum && complete_subgroups >= subgroups_needed; }
  };

  Vertex add(std::string name, Vertex parent, int minimum);
  void change(Vertex vertex, int pods, int complete_subgroups);

  std::vector<Counts> vertices_;
  std::map<std::string, Vertex> by_role_;
  // Each subgroup that has copies, with the vertex that holds those.
  std::vector<std::pair<const Subgroup*, Vertex>> with_copies_;
  std::map<std::pair<Vertex, std::vector<std::string>>, Vertex> copies_;
};

}  // namespace kerf
