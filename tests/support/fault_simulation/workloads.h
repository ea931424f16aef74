#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/fault_simulation/scenario.h"
#include "support/fault_simulation/simulated_store.h"

namespace kerf::test {

// Stands in for the programs that create and delete pods: the workloads' controllers, the kubelet's
// grace periods, and `kerf defrag`.
class Workloads {
 public:
  explicit Workloads(SimulatedStore& store) : store_(&store) {}

  void submit(change::Submit submit);
  void remove(const std::string& job);
  // Deletes the job's waiting pods, and replaces none of its pods from now on.
  void withdraw(const std::string& job);
  void kill_pod(const std::string& job);
  std::vector<std::string> running_pods_of(const std::string& job) const {
    return pods_of(job, true);
  }
  void migrate(const change::Migrate& migrate, Millis now);

  // Ends the pods whose grace period is over, replaces pods, and advances the migrations.
  void run(Millis now);
  bool is_migrating() const { return !migrations_.empty(); }

 private:
  struct Job {
    change::Submit submit;
    int created = 0;
  };

  struct Migration {
    std::string pod;
    std::string reservation;
    Millis deadline;
  };

  std::vector<std::string> pods_of(const std::string& job, bool only_running) const;
  void create_missing_pods(Job& job);
  // Returns whether the migration is over.
  bool advance(const Migration& migration, Millis now);

  SimulatedStore* store_;
  std::map<std::string, Job> jobs_;
  std::vector<Migration> migrations_;
  std::size_t changes_seen_ = 0;
};

// Returns the name of the job that a pod or a reservation belongs to.
inline std::string JobOf(const std::string& pod) { return pod.substr(0, pod.rfind('-')); }

}  // namespace kerf::test
