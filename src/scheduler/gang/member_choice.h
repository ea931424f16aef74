#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "scheduler/gang/absent_members.h"

namespace kerf {

// Chooses which of a gang's members have to be placed together. It leaves out the largest members
// for as long as the others complete the gang. Among equals, the last that were added are left out.
class MemberChoice {
 public:
  // `need` counts the gang's placed members.
  MemberChoice(const GangTracker::Gang& gang, GangNeed need);

  void add(JobMember waiting);
  // REQUIRES: all waiting members have been added.
  void add(std::span<const AbsentMembers> absent, QueueId queue);

  // Adds the chosen members to the job's required ones, and the other waiting members to its extra
  // ones. If the members are too few, it makes them all required, and returns a sentence that says
  // what is missing.
  std::optional<std::string> add_to(Job& job) &&;

 private:
  bool leave_out_if_spare(JobMember& member);

  const GangTracker::Gang* gang_;
  GangNeed need_;    // It counts the placed members, and those that take part without being placed.
  GangTree chosen_;  // It also counts those of `members_` that have not been left out.
  std::vector<JobMember> members_;
  int waiting_ = 0;        // How many of the chosen members exist.
  ResourceTotals totals_;  // The sum over the placed and the chosen members.
};

}  // namespace kerf
