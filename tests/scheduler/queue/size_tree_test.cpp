#include "scheduler/queue/size_tree.h"

#include <deque>

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include "support/scheduler/arbitrary.h"
#include "support/scheduler/builders.h"

namespace kerf::test {
namespace {

JobSize SizeOf(const Request& request) { return {request, 1, std::nullopt, 0}; }

RC_GTEST_PROP(SizeTree, FindsTheFirstPodThatFitsAsAPlainScanWould, ()) {
  const auto any_pod = [] {
    Pod pod = APod().cores(Between(1, 5)).gib(Between(1, 5));
    pod.priority = Between(0, 2);
    return pod;
  };
  std::deque<Pod> pods;
  QueuedPods in_order;
  SizeTree tree;
  for (int left = Between(1, 25); left > 0; --left) {
    const QueuedPod added{PodId(pods.size()), &pods.emplace_back(any_pod())};
    tree.insert(added, {SizeOf(added.pod->request)});
    in_order.insert(added);
    const auto index = static_cast<std::size_t>(Between(0, static_cast<int>(pods.size()) - 1));
    const QueuedPod other{PodId(index), &pods[index]};
    if (OneIn(3) && in_order.erase(other) > 0) tree.erase(other);

    const JobSize room = SizeOf(any_pod().request);
    const bool from_the_start = OneIn(2);
    const auto expected = std::find_if(
        from_the_start ? in_order.begin() : in_order.upper_bound(other), in_order.end(),
        [&room](const QueuedPod& one) { return room.covers(SizeOf(one.pod->request)); });
    const auto found = tree.find(
        from_the_start ? nullptr : &other,
        [&room](const JobSummary& jobs) { return room.covers(jobs.least); },
        [](const Pod& /*pod*/) { return true; });
    RC_ASSERT(found.has_value() == (expected != in_order.end()));
    if (found) RC_ASSERT(found->id.index() == expected->id.index());
  }
}

TEST(SizeTree, SkipsThePodsThatAreTooLarge) {
  std::deque<Pod> pods;
  SizeTree tree;
  for (std::size_t id = 0; id < 4096; ++id) {
    const Pod& pod = pods.emplace_back(APod().gib(id == 4000 ? 1 : 2 + static_cast<int>(id)));
    tree.insert({PodId(id), &pod}, {SizeOf(pod.request)});
  }
  int tests = 0;
  const auto fits = [&tests](const JobSummary& jobs) {
    ++tests;
    return SizeOf(APod().gib(1).request).covers(jobs.least);
  };
  EXPECT_EQ(tree.find(nullptr, fits, [](const Pod& /*pod*/) { return true; }).value().id,
            PodId(4000));
  EXPECT_LT(tests, 100);
}

}  // namespace
}  // namespace kerf::test
