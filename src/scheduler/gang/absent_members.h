#pragma once

#include <deque>
#include <span>
#include <vector>

#include "scheduler/gang/gang_tracker.h"

namespace kerf {

// Pods that a gang is expected to get, and that do not exist yet: those of a later stage of its
// start, and the replacements of lost members. They are placed together with the gang's waiting
// pods, but instead of being bound they get a Nomination of the kind kAbsentMembers.
struct AbsentMembers {
  const Pod* pod = nullptr;
  int count = 0;
  // Whether they are needed whatever the gang's tree says. If not, they only fill its gaps.
  bool are_required = true;
  // False if no node could hold such a pod. The gang then starts without room for them, since their
  // template may only lack something that a webhook will add.
  bool suit_some_node = true;
};

// Lists the absent members of a gang, and puts their pods into `storage`. `like` is a pod of the
// gang, which lends them its priority, queue and tolerations.
std::vector<AbsentMembers> absent_members_of(const PlacementContext& context,
                                             const GangTracker::Gang& gang, const Pod& like,
                                             std::deque<Pod>& storage);

}  // namespace kerf
