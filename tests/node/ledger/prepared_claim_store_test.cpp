#include "node/ledger/prepared_claim_store.h"

#include <gmock/gmock.h>

#include "node/gpu/pcie_root.h"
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
  PreparedClaimStore book;
  book.open(folder / "claims.json");
  ASSERT_TRUE(book.record("1", claim_of_a_gpu("team/used")));
  ASSERT_TRUE(book.record("2", claim_of_a_gpu("team/left")));
  NodePods node_pods{.is_current = true};
  node_pods.pods["team/a"] = std::make_shared<LocalPod>(LocalPod{.claims = {"team/used"}});
  node_pods.pods["team/b"] =
      std::make_shared<LocalPod>(LocalPod{.finished = true, .claims = {"team/left"}});

  constexpr Millis kLong = PreparedClaimStore::kTimeToBeAbandoned;
  EXPECT_THAT(book.find_abandoned(node_pods, kLong), IsEmpty());
  EXPECT_THAT(book.find_abandoned(node_pods, kLong * 2), ElementsAre("2"));
  // While the API server is out of reach, a pod may have come.
  EXPECT_THAT(book.find_abandoned(NodePods(), kLong * 3), IsEmpty());
  EXPECT_THAT(book.find_abandoned(node_pods, kLong * 4), IsEmpty());
}

TEST(PreparedClaimStore, AChangeThatCannotBeWrittenIsNotMade) {
  const test::TempFolder folder;
  PreparedClaimStore book;
  book.open(folder.write("file", "") + "/claims.json");
  EXPECT_FALSE(book.record("1", claim_of_a_gpu("team/a")));
  EXPECT_EQ(book.use_of("GPU-a").milli, MilliGpu());
}

TEST(PcieRoot, IsWhereTheLinkInSysfsLeads) {
  const test::TempFolder sysfs;
  std::filesystem::create_directories(sysfs / "bus/pci/devices");
  std::filesystem::create_symlink("../../../devices/pci0000:3a/0000:3a:00.0/0000:3b:00.0",
                                  sysfs / "bus/pci/devices/0000:3b:00.0");
  EXPECT_EQ(find_pcie_root("00000000:3b:00.0", sysfs / ""), "pci0000:3a");
  EXPECT_EQ(find_pcie_root("00000000:3c:00.0", sysfs / ""), "");
  EXPECT_EQ(find_pcie_root("", sysfs / ""), "");
}

}  // namespace
}  // namespace kerf
