#include "model/gpu_pool.h"

#include <string>
#include <utility>
#include <vector>

#include <gtest/gtest.h>

namespace kerf {
namespace {

TEST(GpuPool, KeepsTheStoredFormsOfVersionOne) {
  const std::vector<std::pair<GpuPool, std::string>> forms = {
      {GpuPool(), ""},
      {GpuPool::claims(), "/claims"},
      {GpuPool::mig_profile("1g.5gb"), "/mig-1g.5gb"},
      {GpuPool::shares(), "/shares"},
      {GpuPool::model("t4"), "t4"}};
  for (const auto& [pool, text] : forms) {
    EXPECT_EQ(pool.stored_form(), text);
    EXPECT_EQ(GpuPool::from_stored_form(text), pool);
  }
}

}  // namespace
}  // namespace kerf
