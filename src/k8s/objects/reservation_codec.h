#pragma once

#include "k8s/objects/pod_codec.h"

namespace kerf {

// A Reservation, as the pod that its template describes. It is `finished` once it has ended. The
// caller must check object.take_problem().
PodObject decode_reservation(const Json& object);

}  // namespace kerf
