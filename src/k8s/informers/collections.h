#pragma once

#include <vector>

#include "k8s/client/reflector.h"
#include "k8s/informers/cluster_view.h"

namespace kerf {

// What to follow so that `view` hears of all that an engine needs: pods and reservations first.
std::vector<Reflector::Options> collections_for(ClusterView& view);

}  // namespace kerf
