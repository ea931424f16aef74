#include "scheduler/dra/cel/selector.h"

#include "support/scheduler/selector_tables.h"

namespace kerf::test {
namespace {

TEST(Selectors, KubernetesExamplesPickByColourAndSize) {
  constexpr std::string_view kLargeAndBlack = R"(
      device.attributes["resource-driver.example.com"].color == "black" &&
      device.attributes["resource-driver.example.com"].size == "large")";
  const auto verdict = [&](const std::string& color, const std::string& size) {
    return SelectorVerdict(kLargeAndBlack, "resource-driver.example.com",
                           {.attributes = {{"color", color}, {"size", size}}});
  };
  EXPECT_EQ(verdict("black", "large"), "true");
  EXPECT_EQ(verdict("black", "small"), "false");
  EXPECT_EQ(verdict("white", "large"), "false");
}

TEST(Selectors, KubernetesExamplesPickByTypeAndMemory) {
  constexpr std::string_view kLargeGpu = R"(
      device.attributes["driver.example.com"].type == "gpu" &&
      device.capacity["driver.example.com"].memory == quantity("64Gi"))";
  PublishedDevice device = SampleDevice();
  EXPECT_EQ(SelectorVerdict(kLargeGpu, "driver.example.com", device), "false");
  device.capacity["memory"].amount = (std::int64_t{64} << 30) * 1000;
  EXPECT_EQ(SelectorVerdict(kLargeGpu, "driver.example.com", device), "true");
}

TEST(Selectors, NvidiasClassesTellGpusFromMigDevicesAndOtherDrivers) {
  constexpr std::string_view kMigClass =
      "device.driver == 'gpu.nvidia.com' && device.attributes['gpu.nvidia.com'].type == 'mig' && "
      "device.attributes['gpu.nvidia.com'].profile == '1g.5gb'";
  const PublishedDevice mig{
      .attributes = {{"type", std::string("mig")}, {"profile", std::string("1g.5gb")}}};
  EXPECT_EQ(SelectorVerdict(kMigClass, kSampleDriver, mig), "true");
  EXPECT_EQ(SelectorVerdict(kMigClass), "false");
  EXPECT_EQ(SelectorVerdict(kMigClass, "compute-domain.nvidia.com", mig), "false");
}

TEST(Selectors, NvidiasExamplesPickEvenA100sAndLargeEnoughDevices) {
  constexpr std::string_view kEvenA100 = R"(
      device.attributes['gpu.nvidia.com'].productName.lowerAscii().matches('^.*a100.*$') &&
      (device.attributes['gpu.nvidia.com'].index == 0 ||
       device.attributes['gpu.nvidia.com'].index == 2))";
  PublishedDevice odd = SampleDevice();
  odd.attributes["index"] = std::int64_t{1};
  EXPECT_EQ(SelectorVerdict(kEvenA100), "true");
  EXPECT_EQ(SelectorVerdict(kEvenA100, kSampleDriver, odd), "false");
  ExpectAllHold({
      R"(device.capacity['gpu.nvidia.com'].multiprocessors.isGreaterThan(quantity("50")))",
      R"(!device.capacity['gpu.nvidia.com'].multiprocessors.isLessThan(quantity("30")))",
      R"(device.capacity['gpu.nvidia.com'].memory.isGreaterThan(quantity("10Gi")))",
      R"(gpu.driverVersion.compareTo(semver('550.0.0')) >= 0)",
  });
}

TEST(Selectors, NamesAreGroupedByDomainAndAnUnknownDomainIsEmpty) {
  ExpectAllHold({
      R"(device.attributes['resource.kubernetes.io'].pcieRoot == 'pci0000:00')",
      R"(!has(gpu.pcieRoot) && has(gpu.index) && 'index' in gpu && !('nothing' in gpu))",
      R"(gpu['healthy'] && gpu.size() == 5 && size(amounts) == 3)",
      R"(amounts.slices == quantity('1.5'))",
      R"(device.attributes['other.io'] == {} && !('other.io' in device.attributes))",
      R"(device.attributes[?'other.io'].hasValue() && dyn(device.capacity)['other.io'].size() == 0)",
      R"(device.attributes.all(d, d in ['gpu.nvidia.com', 'resource.kubernetes.io']))",
      R"(gpu.exists_one(name, type(gpu[name]) == int))",
      R"(!device.allowMultipleAllocations)",
  });
  EXPECT_EQ(SelectorVerdict("device.allowMultipleAllocations", "d", {.shareable = true}), "true");
}

TEST(Selectors, AnErrorSaysWhatIsMissingAndWhere) {
  EXPECT_EQ(SelectorVerdict("device.attributes['a.io'].model == 'x'"),
            R"(error: the device has no attribute "model" in the domain "a.io" (column 27))");
  EXPECT_EQ(SelectorVerdict("true &&\n 'é' + device.capacity['a.io'].rate == ''"),
            R"(error: the device has no capacity "rate" in the domain "a.io" (line 2, column 32))");
}

TEST(Selectors, TheResultMustBeABool) {
  EXPECT_EQ(SelectorVerdict("1 + 1"), "refused: the result is int, not bool");
  EXPECT_EQ(SelectorVerdict("device.driver"), "error: the result is string, not bool");
}

TEST(Selectors, ADeviceWhoseValueIsInDoubtIsNotMatched) {
  const PublishedDevice device{
      .attributes = {{"a", true}, {"d/a", false}, {"v", SemanticVersion{"1"}}}};
  EXPECT_THAT(SelectorVerdict("device.attributes.d.a || true", "d", device),
              testing::HasSubstr("both with and without its domain"));
  EXPECT_THAT(SelectorVerdict("device.attributes.d.v.major() == 1 || true", "d", device),
              testing::HasSubstr(R"(the device's "1" is not a semantic version)"));
}

TEST(Selectors, ACopyOutlivesTheOriginalAndItsText) {
  const cel::DeviceSelector copy = [] {
    const std::string text = "device.driver.matches('^gpu[.]') && device.driver != 'a' + 'b'";
    const auto original = cel::DeviceSelector::compile(text);
    return *original;
  }();
  EXPECT_EQ(copy.matches(kSampleDriver, {}).value(), true);
  EXPECT_EQ(copy.matches("net.example.com", {}).value(), false);
}

}  // namespace
}  // namespace kerf::test
