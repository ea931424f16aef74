#include "model/gpu_name.h"

#include <gtest/gtest.h>

namespace kerf::test {
namespace {

// Pod specs contain these names, so none may ever change.
TEST(GpuName, TellsApartWhatAUserWould) {
  const std::vector<std::pair<std::string, std::string>> names = {
      {"NVIDIA GeForce RTX 3090", "3090"},
      {"GeForce RTX 3090", "3090"},
      {"RTX 3090", "3090"},
      {"NVIDIA GeForce RTX 3090 Ti", "3090-ti"},
      {"NVIDIA GeForce RTX 4070 Ti SUPER", "4070-ti-super"},
      {"NVIDIA GeForce RTX 4070 Laptop GPU", "4070-laptop"},
      {"NVIDIA GeForce RTX 3050Ti Laptop GPU", "3050-ti-laptop"},
      {"NVIDIA GeForce RTX 2070 SUPER", "2070-super"},
      {"NVIDIA GeForce RTX 2070 Super", "2070-super-laptop"},
      {"Quadro RTX 6000", "quadro-rtx-6000"},
      {"NVIDIA RTX A6000", "rtx-a6000"},
      {"NVIDIA RTX 6000 Ada Generation", "rtx-6000-ada"},
      {"NVIDIA RTX PRO 6000 Blackwell Server Edition", "rtx-pro-6000-blackwell-server"},
      {"NVIDIA A100-SXM4-40GB", "a100-sxm4-40gb"},
      {"NVIDIA A100 80GB PCIe", "a100-80gb-pcie"},
      {"NVIDIA A10G", "a10g"},
      {"Tesla T4", "t4"},
      {"GRID K520", "grid-k520"},
      {"NVIDIA GB10", "gb10"},
      {"™", "unknown"}};
  for (const auto& [product, name] : names) EXPECT_EQ(model_name(product, Bytes()), name);
}

TEST(GpuName, ASecondSizeIsNamedHoweverMuchTheDriverKeepsBack) {
  for (const int mib : {7600, 8188, 8192}) {
    EXPECT_EQ(model_name("NVIDIA GeForce RTX 4060 Ti", kMebibyte * mib), "4060-ti");
  }
  for (const int mib : {15000, 16380}) {
    EXPECT_EQ(model_name("NVIDIA GeForce RTX 4060 Ti", kMebibyte * mib), "4060-ti-16gb");
  }
  EXPECT_EQ(model_name("NVIDIA GeForce GTX 1060", kMebibyte * 5059), "1060-5gb");
  EXPECT_EQ(model_name("NVIDIA GeForce GTX 1060", kMebibyte * 6078), "1060");
}

TEST(GpuName, LongNamesFitAndStayApart) {
  const std::string start(80, 'x');
  EXPECT_EQ(model_name(start + " 1", Bytes()).size(), kMaxModelNameBytes);
  EXPECT_NE(model_name(start + " 1", Bytes()), model_name(start + " 2", Bytes()));
}

}  // namespace
}  // namespace kerf::test
