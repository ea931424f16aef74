#pragma once

#include <map>

#include "k8s/client/write_queue.h"
#include "k8s/informers/cluster_view.h"
#include "k8s/informers/informers.h"

namespace kerf {

// A pod may arrive before the owner that makes it part of a gang, so the ClusterView keeps it back
// until the owner has come. This class asks the API server whether it ever will.
class OwnerLookups {
 public:
  // How long a pod waits for the API server's answer, and how long for the watch to deliver an
  // owner that is known to exist.
  static constexpr Millis kTimeout{5000};
  static constexpr Millis kWatchTimeout{60'000};

  OwnerLookups(Api& api, ClusterView& view, Informers& informers)
      : api_(&api), view_(&view), informers_(&informers), queue_(api, 16) {}

  // Call this only once the owners have been listed.
  void pump();

 private:
  void look_up(const AwaitedOwner& owner);

  const Api* api_;
  ClusterView* view_;
  Informers* informers_;
  WriteQueue queue_;
  std::map<AwaitedOwner, Millis> deadlines_;
};

}  // namespace kerf
