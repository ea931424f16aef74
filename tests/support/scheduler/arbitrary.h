#pragma once

#include <string>
#include <vector>

#include "model/node.h"
#include "model/workload_mix.h"

namespace kerf::test {

// Generators for use inside a RapidCheck property, which records and shrinks the draws. They draw
// from few enough choices that ties, equal nodes and exact fits are common.

// An integer from `least` to `most`, both included.
int Between(int least, int most);
bool OneIn(int chances);

template <typename T>
const T& AnyOf(const std::vector<T>& items) {
  return items[static_cast<std::size_t>(Between(0, static_cast<int>(items.size()) - 1))];
}

// A random node. Some have mixed models, 64 GPUs or none, an unhealthy GPU, a taint, or few pod
// slots.
Node AnyNode(std::string name);
std::vector<Node> AnyNodes();
Request AnyRequest();
WorkloadMix AnyMix();

}  // namespace kerf::test
