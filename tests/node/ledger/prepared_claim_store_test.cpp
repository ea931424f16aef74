#include "node/ledger/prepared_claim_store.h"

#include <gmock/gmock.h>

#include "support/temp_folder.h"

namespace kerf {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

AllocatedClaim claim_of_a_gpu(const std::string& name) {
  return {name, {{"gpu", {"GPU-a", kWholeGpu, 8192}}}};
}

TEST(PreparedClaimStore, AClaimIsAbandonedOnlyAfterNoPodHasNamedItForLong) {
  const test::TempFolder folder;
  PreparedClaimStore store;
  store.open(folder / "claims.json");
  ASSERT_TRUE(store.record("1", claim_of_a_gpu("team/used")));
  ASSERT_TRUE(store.record("2", claim_of_a_gpu("team/left")));
  NodePods node_pods{.is_current = true};
  node_pods.pods["team/a"] = std::make_shared<LocalPod>(LocalPod{.claims = {"team/used"}});
  node_pods.pods["team/b"] =
      std::make_shared<LocalPod>(LocalPod{.finished = true, .claims = {"team/left"}});

  constexpr Millis kLong = PreparedClaimStore::kTimeToBeAbandoned;
  EXPECT_THAT(store.find_abandoned(node_pods, kLong), IsEmpty());
  EXPECT_THAT(store.find_abandoned(node_pods, kLong * 2), ElementsAre("2"));
  // While the API server is unreachable, a pod that names the claim may have arrived.
  EXPECT_THAT(store.find_abandoned(NodePods(), kLong * 3), IsEmpty());
  EXPECT_THAT(store.find_abandoned(node_pods, kLong * 4), IsEmpty());
}

TEST(PreparedClaimStore, AChangeThatCannotBeWrittenIsNotMade) {
  const test::TempFolder folder;
  PreparedClaimStore store;
  store.open(folder.write("file", "") + "/claims.json");
  EXPECT_FALSE(store.record("1", claim_of_a_gpu("team/a")));
  EXPECT_EQ(store.usage_of("GPU-a").milli, MilliGpu());
}

}  // namespace
}  // namespace kerf
