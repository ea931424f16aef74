#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/recurring_problem.h"
#include "node/gpu/gpu_backend.h"
#include "node/mig/mig_records.h"

namespace kerf {

// What the node's MIG layout should be.
struct MigDemand {
  std::set<std::string> placements;  // The PlacementIds that pods and claims hold.
  // False until the agent knows all pods of its node. Meanwhile nothing is destroyed.
  bool is_complete = false;
  bool is_dynamic = false;  // Whether MIG is to be off on every GPU without an instance.
  // An idle GPU on which MIG may be switched on for a moment, to read its profiles.
  std::string gpu_to_ask;

  bool operator==(const MigDemand&) const = default;
};

// Creates and destroys MIG instances, and switches GPUs' modes, until they meet a MigDemand. It
// always starts from what the driver reports, so a crash at any step only leaves work for the next
// call. It never touches an instance that is not in its MigRecords, nor the mode of its GPU.
class MigManager {
 public:
  // How long a GPU gets no new instance after a change on it has failed.
  static constexpr Millis kPauseAfterFailure{120'000};
  // A process may outlive its pod for a moment. After kPatienceWithUse, its instance is a failure.
  static constexpr Millis kBetweenDestroyAttempts{2000};
  static constexpr Millis kPatienceWithUse{15'000};

  // A session with the driver. It is valid until the next one is opened.
  struct Session {
    const Discovery* discovery;
    MigDriver* driver;
  };
  using OpenSession = std::function<Result<Session>()>;

  MigManager(std::string path, const std::string& boot_id)
      : path_(std::move(path)), records_(MigRecords::load(path_, boot_id)), saved_(records_) {}

  // Does what is needed. `known` is from the current session, and new ones are opened only if
  // something has to change. Returns a message for each new failure.
  std::vector<std::string> reconcile(const Discovery& known, const MigDemand& demand,
                                     const OpenSession& open, Millis now);

  // Returns the discovery with the agent's instances, the known profiles and the failures marked.
  Discovery annotated(Discovery discovery, Millis now) const;
  // The GPUs whose profiles are unknown, and could be read by switching MIG on.
  std::vector<std::string> gpus_to_ask(const Discovery& known, Millis now) const;

  // Whether the instance at the placement is not the one that was first created for its holder.
  bool has_changed(const std::string& placement) const;
  bool has_records() const { return !records_.by_placement.empty(); }

 private:
  struct Step {
    enum class Kind : std::uint8_t { kDestroy, kSwitchOn, kCreate, kSwitchOff };

    Kind kind;
    const Device* gpu;
    std::string placement;
    unsigned gpu_instance = 0;
  };

  // What has gone wrong on one GPU.
  struct FailureState {
    std::string failure;
    Millis failed_until;
    Millis stays_on_until;  // When switching MIG off is tried again. Zero unless that has failed.
    std::optional<Millis> in_use_since;
    Millis next_destroy_at;
  };

  void observe(const Discovery& discovery, const MigDemand& demand);
  Result<> save();
  std::vector<Step> next_steps(const Discovery& annotated, const MigDemand& demand,
                               Millis now) const;
  void add_steps(const Device& gpu, const MigDemand& demand, Millis now,
                 std::vector<Step>& steps) const;
  Result<> carry_out(const Step& step, MigDriver& driver);
  // Records the failure. Returns a message to log, unless it repeats one or is too early to report.
  std::optional<std::string> note_failure(const Step& step, const Error& error, Millis now);

  std::string path_;
  MigRecords records_;
  MigRecords saved_;
  std::map<std::string, FailureState> failures_;  // By UUID.
  // The GPUs that the agent has emptied. Their mode is restored under any MIG strategy.
  std::set<std::string> to_switch_off_;
  std::set<std::string> asked_products_;  // Those of which a GPU has been seen with MIG on.
  RecurringProblem save_problem_;
};

}  // namespace kerf
