#include "model/workload_mix.h"

namespace kerf {

WorkloadMix mix_of(std::span<const Pod> pods) {
  WorkloadMix mix;
  for (const Pod& pod : pods) {
    if (!pod.hold) ++mix[pod.request];
  }
  return mix;
}

}  // namespace kerf
