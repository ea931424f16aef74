#include "model/workload_mix.h"

namespace kerf {

Mix mix_of(std::span<const Pod> pods) {
  Mix mix;
  for (const Pod& pod : pods) {
    if (!pod.hold) ++mix[pod.request];
  }
  return mix;
}

}  // namespace kerf
