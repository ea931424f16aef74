#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <absl/container/flat_hash_map.h>

#include "cluster/ledger.h"
#include "constraints/catalog.h"

namespace kerf {

bool selects_pod(const PodTerm& term, const Traits& pod, const Catalog& catalog);

// A number for each domain: each value of one node label. Good while the nodes stay as they are.
class Domains {
 public:
  // `key` must outlive this.
  explicit Domains(std::string_view key) : key_(key) {}

  // Does nothing for a node without the label.
  void add(const Node& node, std::int64_t amount);

  // Absent for a node without the label.
  std::optional<std::int64_t> of(const Node& node) const;

  std::string_view key() const { return key_; }
  std::size_t size() const { return amounts_.size(); }
  // REQUIRES: size() > 0.
  std::int64_t least() const;

 private:
  std::string_view key_;
  absl::flat_hash_map<std::string_view, std::int64_t> amounts_;
};

// How many of the pods on a node satisfy `counts`.
template <typename Test>
std::int64_t count_pods(const Ledger& ledger, NodeId node, Test counts) {
  std::int64_t count = 0;
  for (const Booking& booking : ledger.bookings(node)) {
    if (booking.is_a_pod() && counts(*booking.traits)) ++count;
  }
  return count;
}

}  // namespace kerf
