#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <absl/container/inlined_vector.h>

#include "scheduler/quota/quota.h"
#include "scheduler/scoring/placer.h"

namespace kerf {

// All that plans are made on. Whoever is given it leaves the ledger as it was.
struct PlacementContext {
  Ledger* ledger;
  const ObjectStore* object_store;
  Placer* placer;
  const Quota* quota;
};

// Names a booking.
struct BookingRef {
  NodeId node;
  PodId pod;

  auto operator<=>(const BookingRef&) const = default;
};

struct JobMember {
  PodId id;
  const Pod* pod = nullptr;
  QueueId queue = QueueTree::kUnqueued;
  std::vector<BookingRef> reservations;  // That it may take, in order of preference.
  bool fills_a_role = false;
};

// What is placed whole or not at all: one pod, or what a gang or a group of gangs needs to start.
struct Job {
  absl::InlinedVector<JobMember, 1> required;  // Largest first.
  std::vector<JobMember> spares;               // May stand in for others of their gang.

  std::string gang;  // Empty unless its members have to start together.
  TopologyRules topology;
  std::optional<BookingRef> anchor;  // A member that has its place, whose domains and model hold.

  const JobMember& first() const { return required.front(); }
  // The lowest of its members', and the longest.
  std::int32_t priority() const;
  std::optional<Millis> run_time() const;
  bool has(PodId id) const;
  bool has_one_queue() const;

  // What it costs its queue wherever it goes, or if all that can go on `card`.
  Amounts cost(const PlacementContext& context, const CostModel::Card* card = nullptr) const;
};

struct Assignment {
  const JobMember* member = nullptr;
  Decision decision;
  std::optional<PodId> reservation;
};

using Assignments = absl::InlinedVector<Assignment, 1>;

// The same pod, on GPUs of these models only; of any, if there are none.
Pod restricted_to_models(Pod pod, const std::vector<std::string>& model_names);

}  // namespace kerf
