#include "node/mig/mig_manager.h"

#include <algorithm>
#include <optional>

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/random.h"
#include "support/temp_folder.h"

namespace kerf::test {
namespace {

struct AgentCrash {};

// Two GPUs of four slices, whose driver may refuse any call, and whose agent may die at any step.
class FlakyMigDriver final : public MigDriver {
 public:
  explicit FlakyMigDriver(Random& random) : random_(&random) {
    const MigProfiles profiles = {
        {"1g.6gb", MilliGpu(250), {}, {{0, 3}, {1, 12}, {2, 48}, {3, 192}}},
        {"2g.12gb", MilliGpu(500), {}, {{0, 15}, {2, 240}}}};
    for (const char* uuid : {"GPU-a", "GPU-b"}) {
      node.gpus.push_back(
          {.uuid = uuid, .product = "card", .mig_capable = true, .mig_profiles = Shared(profiles)});
    }
  }

  Result<> set_mode(const std::string& gpu, bool is_on) override {
    KERF_TRY(take_a_step());
    if (!device(gpu).gpu_instances.empty()) return failed("in use");
    device(gpu).mig_enabled = is_on;
    return take_a_step(false);
  }

  Result<> create(const PlacementId& placement) override {
    KERF_TRY(take_a_step());
    Device& gpu = device(placement.gpu);
    if (!gpu.mig_enabled || !is_free(placement)) return failed("no room");
    gpu.gpu_instances.push_back({++last_id_, placement.profile, placement.start});
    KERF_TRY(take_a_step());
    gpu.mig_instances.push_back({.uuid = fmt::format("MIG-{}", last_id_),
                                 .profile = placement.profile,
                                 .gpu_instance = last_id_});
    return take_a_step(false);
  }

  Result<> destroy(const std::string& gpu, unsigned id) override {
    EXPECT_FALSE(foreign.contains(id)) << "the instance is not the agent's";
    EXPECT_FALSE(given.contains(id)) << "a container has been given the instance";
    KERF_TRY(take_a_step());
    std::erase_if(device(gpu).mig_instances,
                  [id](const MigInstance& one) { return one.gpu_instance == id; });
    KERF_TRY(take_a_step());
    std::erase_if(device(gpu).gpu_instances, [id](const GpuInstance& one) { return one.id == id; });
    return take_a_step(false);
  }

  bool is_free(const PlacementId& placement) const {
    const Device& gpu = *node.find(placement.gpu);
    return std::ranges::none_of(gpu.gpu_instances, [&](const GpuInstance& one) {
      return (slices_of(*gpu.mig_profiles, {gpu.uuid, one.profile, one.start}) &
              slices_of(*gpu.mig_profiles, placement)) != 0;
    });
  }

  void create_by_hand(const PlacementId& placement) {
    const bool had_faults = std::exchange(has_faults, false);
    device(placement.gpu).mig_enabled = true;
    if (create(placement)) foreign.insert(last_id_);
    has_faults = had_faults;
  }

  void reboot() {
    for (Device& gpu : node.gpus) {
      gpu.mig_enabled = false;
      gpu.gpu_instances.clear();
      gpu.mig_instances.clear();
    }
    foreign.clear();
    given.clear();
    last_id_ = 0;
  }

  Discovery node;
  std::set<unsigned> foreign;
  std::set<unsigned> given;
  bool has_faults = true;

 private:
  Device& device(const std::string& uuid) {
    return *std::ranges::find(node.gpus, uuid, &Device::uuid);
  }

  Result<> take_a_step(bool may_fail = true) {
    const std::size_t draw = has_faults ? random_->below(12) : 2;
    if (draw == 0) throw AgentCrash();
    return draw == 1 && may_fail ? failed("the driver refuses") : Result<>();
  }

  Random* random_;
  unsigned last_id_ = 0;
};

class MigNodeUnderFaults {
 public:
  explicit MigNodeUnderFaults(std::uint64_t seed) : random_(seed, Random::Stream::kNodeTypes) {
    restart();
  }

  void do_anything() {
    const std::size_t action = random_.below(20);
    const bool is_large = random_.below(3) == 0;
    const PlacementId placement{
        random_.below(2) == 0 ? "GPU-a" : "GPU-b", is_large ? "2g.12gb" : "1g.6gb",
        static_cast<int>(is_large ? 2 * random_.below(2) : random_.below(4))};
    if (action < 9 && may_book(placement)) demand_.placements.insert(placement.text());
    if (action >= 9 && action < 16 && !demand_.placements.empty()) {
      release(*demand_.placements.begin());
    }
    // Nobody can tell whose an instance is that appears just where the agent was about to make one.
    if (action == 16 && placement.gpu == "GPU-b" &&
        !demand_.placements.contains(placement.text()) && is_settled_) {
      driver_.create_by_hand(placement);
    }
    if (action == 17) restart();
    if (action == 18) {
      driver_.reboot();
      boot_id_ += '+';
      restart();
    }
    run_round(Millis(random_.below(4) == 0 ? 200'000 : 3000));
  }

  void settle() {
    driver_.has_faults = false;
    for (int round = 0; round < 3; ++round) run_round(Millis(200'000));
  }

  void check_that_the_layout_is_the_demand() const {
    const Discovery seen = manager_->annotated(driver_.node, now_);
    for (const Device& gpu : seen.gpus) {
      for (const GpuInstance& instance : gpu.gpu_instances) {
        const std::string id = PlacementId{gpu.uuid, instance.profile, instance.start}.text();
        EXPECT_NE(instance.is_on_demand, driver_.foreign.contains(instance.id)) << id;
        EXPECT_TRUE(!instance.is_on_demand || demand_.placements.contains(id))
            << id << " has leaked";
      }
      EXPECT_EQ(gpu.mig_enabled, !gpu.gpu_instances.empty()) << gpu.uuid;
    }
    for (const std::string& id : demand_.placements) {
      EXPECT_TRUE(seen.find_instance_at(id) != nullptr ||
                  seen.find(parent_uuid(id))->has_static_layout())
          << id;
    }
  }

 private:
  bool may_book(const PlacementId& placement) const {
    const MigProfiles& profiles = *driver_.node.gpus.front().mig_profiles;
    return driver_.is_free(placement) &&
           std::ranges::none_of(demand_.placements, [&](const std::string& id) {
             const PlacementId other = *PlacementId::parse(id);
             return other.gpu == placement.gpu &&
                    (slices_of(profiles, other) & slices_of(profiles, placement)) != 0;
           });
  }

  void release(const std::string& id) {
    const Discovery seen = manager_->annotated(driver_.node, now_);
    if (const MigInstance* instance = seen.find_instance_at(id)) {
      driver_.given.erase(instance->gpu_instance);
    }
    demand_.placements.erase(std::string(id));
  }

  void restart() { manager_.emplace(folder_ / "mig.json", boot_id_); }

  void run_round(Millis after) {
    now_ += after;
    const auto open = [this]() -> Result<MigManager::Session> {
      session_ = driver_.node;
      return MigManager::Session{&session_, &driver_};
    };
    try {
      manager_->reconcile(Discovery(driver_.node), demand_, open, now_);
      is_settled_ = true;
    } catch (const AgentCrash&) {
      restart();
      is_settled_ = false;
      return;
    }
    const Discovery seen = manager_->annotated(driver_.node, now_);
    for (const std::string& id : demand_.placements) {
      if (const MigInstance* instance = seen.find_instance_at(id)) {
        driver_.given.insert(instance->gpu_instance);
      }
    }
  }

  Random random_;
  TempFolder folder_;
  FlakyMigDriver driver_{random_};
  Discovery session_;
  std::string boot_id_ = "boot";
  std::optional<MigManager> manager_;
  MigDemand demand_{.is_complete = true, .is_dynamic = true};
  Millis now_;
  bool is_settled_ = true;
};

TEST(MigManager, UnderCrashesAndRebootsLeaksNothingAndDestroysOnlyItsOwnIdleInstances) {
  for (std::uint64_t seed = 1; seed <= 40 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    MigNodeUnderFaults node(seed);
    for (int step = 0; step < 40; ++step) node.do_anything();
    node.settle();
    node.check_that_the_layout_is_the_demand();
  }
}

}  // namespace
}  // namespace kerf::test
