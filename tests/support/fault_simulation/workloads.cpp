#include "support/fault_simulation/workloads.h"

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include <fmt/format.h>

namespace kerf::test {

void Workloads::submit(change::Submit submit) {
  PodSpec& spec = submit.spec;
  const bool has_controller = !spec.is_foreign && !spec.is_reservation;
  if (spec.is_foreign && !store_->cluster().nodes.contains(spec.only_node)) return;
  if (has_controller) spec.controller = submit.job;
  Job& job = jobs_[submit.job] = {submit};
  create_missing_pods(job);
  if (!has_controller) job.submit.pods = 0;
}

std::vector<std::string> Workloads::pods_of(const std::string& job, bool only_running) const {
  std::vector<std::string> names;
  const std::string prefix = job + '-';
  for (auto entry = store_->pods().lower_bound(prefix);
       entry != store_->pods().end() && entry->first.starts_with(prefix); ++entry) {
    if (!only_running || entry->second.runs()) names.push_back(entry->first);
  }
  return names;
}

void Workloads::remove(const std::string& job) {
  for (const std::string& name : pods_of(job, false)) store_->remove_pod(name);
  jobs_.erase(job);
}

void Workloads::withdraw(const std::string& job) {
  for (const std::string& name : pods_of(job, false)) {
    if (store_->pods().at(name).waits()) store_->remove_pod(name);
  }
  if (jobs_.contains(job)) jobs_.at(job).submit.pods = 0;
}

void Workloads::kill_pod(const std::string& job) {
  const std::vector<std::string> running = pods_of(job, true);
  if (!running.empty()) store_->remove_pod(running.front());
}

void Workloads::migrate(const change::Migrate& migrate, Millis now) {
  constexpr Millis kTimeout{20'000};
  const std::vector<std::string> running = pods_of(migrate.job, true);
  if (running.empty() || !store_->cluster().nodes.contains(migrate.node)) return;
  const StoredPod& pod = store_->pods().at(running.front());
  const PodSpec& spec = pod.spec;
  const std::string name = "move-" + running.front();
  if (spec.is_foreign || spec.by_claim || !spec.gang.empty() || store_->pods().contains(name)) {
    return;
  }
  store_->create_pod(name, {.cores = spec.cores,
                            .gpus = spec.gpus,
                            .milli = spec.milli,
                            .queue = spec.queue,
                            .is_reservation = true,
                            .by_model = spec.by_model,
                            .in_instance = spec.in_instance,
                            .batch_cpu = spec.batch_cpu,
                            .only_node = migrate.node,
                            .controller = spec.controller,
                            .is_service = spec.is_service,
                            .moving_from = pod.node});
  migrations_.push_back({running.front(), name, now + kTimeout});
}

bool Workloads::advance(const Migration& migration, Millis now) {
  const StoredPod& reservation = store_->pods().at(migration.reservation);
  if (now >= migration.deadline || (!reservation.waits() && !reservation.holds_room())) {
    store_->remove_pod(migration.reservation);
    return true;
  }
  const auto pod = store_->pods().find(migration.pod);
  if (reservation.holds_room() && pod != store_->pods().end() && pod->second.runs()) {
    store_->evict_for_migration(migration.pod);
  }
  return false;
}

void Workloads::create_missing_pods(Job& job) {
  const change::Submit& submit = job.submit;
  int missing = submit.pods;
  std::set<std::optional<int>> ranks;
  for (const std::string& name : pods_of(submit.job, false)) {
    const StoredPod& pod = store_->pods().at(name);
    if (submit.spec.is_service && pod.terminating) continue;
    --missing;
    ranks.insert(pod.spec.rank);
  }
  for (PodSpec spec = submit.spec; missing > 0; --missing) {
    while (spec.rank && !ranks.insert(spec.rank).second) ++*spec.rank;
    store_->create_pod(fmt::format("{}-{}", submit.job, ++job.created), spec);
  }
}

void Workloads::run(Millis now) {
  std::vector<std::string> ended;
  for (const auto& [name, pod] : store_->pods()) {
    if (pod.terminating && now >= pod.terminating_since +
                                      (Millis(1000) * jobs_.at(JobOf(name)).submit.grace_seconds)) {
      ended.push_back(name);
    }
  }
  for (const std::string& name : ended) store_->remove_pod(name);
  std::erase_if(migrations_, [&](const Migration& one) { return advance(one, now); });
  if (changes_seen_ == store_->history().size()) return;
  for (auto& [name, job] : jobs_) create_missing_pods(job);
  store_->collect_claims();
  changes_seen_ = store_->history().size();
}

}  // namespace kerf::test
