#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "scheduler/gang/gang_admission.h"
#include "scheduler/queue/nominator.h"

namespace kerf {

// Holds room for the absent members of gangs that are partly placed; see absent_members.h. Each
// gang's room is one Nomination. It follows from the gang's pods and rules alone, so it is not
// stored anywhere, and a new leader finds it again.
class GangRooms {
 public:
  struct Dependencies : PlacementContext {
    const Millis* now;
    const SchedulerCache* cache;
    GangTracker* gangs;
    const GangAdmission* gang_admission;
    Nominator* nominator;
  };

  explicit GangRooms(Dependencies deps) : deps_(deps) {}

  // Holds the room that an attempt has found for absent members. REQUIRES: their gangs hold none.
  void hold(const Assignments& absent);

  // Finds room for the gangs that lack some, and releases what has expired or is no longer needed.
  // Call it before any other pod can take room that a lost member has left.
  // REQUIRES: GangTracker::is_synced(), which may no longer be true afterwards.
  void update();
  // When update() has to release some room.
  std::optional<Millis> next_expiry() const;

 private:
  // When the gang stops holding room, or nothing if that is up to the GangTracker.
  std::optional<Millis> expiry_of(const GangTracker::Gang& gang) const;
  void set_expiry(const std::string& name, std::optional<Millis> expiry);
  void update(const GangTracker::Gang& gang);
  void find_room(const GangTracker::Gang& gang);
  void put(const GangTracker::Gang& gang, std::vector<PlannedBooking> bookings);

  Dependencies deps_;
  std::map<std::string, Millis> expiries_;  // By gang.
  std::set<std::pair<Millis, std::string>> by_expiry_;
};

}  // namespace kerf
