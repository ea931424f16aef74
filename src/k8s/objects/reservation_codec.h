#pragma once

#include "k8s/objects/pod_codec.h"

namespace kerf {

// Decodes a Reservation into the pod that its template describes, since the engine places it like a
// pod. The result is `finished` once the Reservation has ended. The caller must check
// object.take_problem().
PodObject decode_reservation(const Json& object);

}  // namespace kerf
