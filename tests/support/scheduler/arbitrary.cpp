#include "support/scheduler/arbitrary.h"

#include <rapidcheck.h>

#include "support/scheduler/builders.h"

namespace kerf::test {

int Between(int least, int most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(least, most + 1));
}

bool OneIn(int chances) { return Between(1, chances) == chances; }

Node AnyNode(std::string name) {
  const std::vector<std::string> models = {"T4", "A10", "A100-SXM4-40GB"};
  ANode node(std::move(name));
  node.cores(AnyOf<int>({8, 32, 96, 256})).gib(AnyOf<int>({64, 512}));
  const int gpus = AnyOf<int>({1, 2, 2, 4, 4, 8, 8, 0, 64});
  const int of_another_model = OneIn(4) ? Between(0, gpus) : 0;
  node.with_gpus(gpus - of_another_model, AnyOf(models)).with_gpus(of_another_model, AnyOf(models));
  if (gpus > 0 && OneIn(8)) node.gpus.front().healthy = false;
  if (OneIn(8)) node.tainted("reserved");
  if (OneIn(8)) node.slots(Between(0, 4));
  return node;
}

std::vector<Node> AnyNodes() {
  std::vector<Node> nodes;
  for (int left = Between(1, 12); left > 0; --left) {
    nodes.push_back(!nodes.empty() && OneIn(2) ? AnyOf(nodes) : AnyNode(""));
    nodes.back().name = "node-" + std::to_string(left);
  }
  return nodes;
}

Request AnyRequest() {
  APod pod;
  pod.cores(AnyOf<int>({0, 1, 4, 4, 16, 40})).gib(AnyOf<int>({0, 8, 8, 48}));
  if (OneIn(2)) {
    pod.share(AnyOf<int>({250, 500, 300, 700, 1, 999}));
    if (OneIn(4)) pod.gpu_gib(AnyOf<int>({1, 10, 16, 17}));
    if (OneIn(8)) pod.request.gpu.count = Between(2, 3);
  } else {
    pod.gpus(AnyOf<int>({1, 1, 1, 0, 2, 3, 8, 64, 65}));
  }
  if (!pod.request.gpu.is_none() && OneIn(4)) {
    pod.request.models =
        AnyOf<std::vector<std::string>>({{"T4"}, {"A100"}, {"A10", "T4"}, {"H100"}});
  }
  if (OneIn(4)) pod.tolerating("reserved");
  return pod.request;
}

WorkloadMix AnyMix() {
  WorkloadMix mix;
  for (int left = Between(0, 12); left > 0; --left) mix[AnyRequest()] += Between(1, 30);
  return mix;
}

}  // namespace kerf::test
