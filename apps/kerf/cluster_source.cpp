#include "kerf/cluster_source.h"

#include <cstddef>
#include <limits>
#include <utility>

#include "base/file.h"
#include "base/text.h"
#include "kerf/console.h"
#include "tools/snapshot/snapshot_files.h"

namespace kerf {

void ClusterSource::declare(Flags& flags, const std::string& namespace_help) {
  cluster_.declare(flags);
  flags.text("--snapshot", "FILE", file_,
             "Read the cluster's state from this file instead of an API server. The file is the "
             "output of `kerf snapshot` or of `kubectl get -o yaml`.");
  flags.text("-n,--namespace", "NAME", name_space_, namespace_help);
  flags.text("--scheduler", "NAMESPACE/NAME", scheduler_,
             "The Lease of Kerf's scheduler, beside which the scheduler's settings are stored. By "
             "default, kerf-scheduler in kerf-system or kube-system.");
}

Result<> ClusterSource::connect() {
  if (mirror_) return {};
  if (!scheduler_.empty() && split_list(scheduler_, '/').size() != 2) {
    return bad_input("--scheduler is {}, not NAMESPACE/NAME.", in_quotes(scheduler_));
  }
  ClusterAccess access = KERF_TRY(cluster_.access());
  if (!access.name_space.empty()) context_namespace_ = access.name_space;
  api_.emplace(std::move(access));
  return mirror_.emplace(*api_, scheduler_).catch_up();
}

Result<Snapshot> ClusterSource::snapshot() {
  if (is_a_file()) {
    Warnings warnings;
    Result<Snapshot> snapshot = read_snapshot(file_, warnings);
    print_warnings(warnings);
    return snapshot;
  }
  KERF_TRY(connect());
  Snapshot snapshot = mirror_->snapshot();
  print_warnings(mirror_->take_warnings());
  return snapshot;
}

Result<PodId> ClusterSource::find_pod(const Snapshot& snapshot, const std::string& text) const {
  const std::size_t slash = text.find('/');
  const std::string name = text.substr(slash + 1);
  std::string name_space = slash != std::string::npos ? text.substr(0, slash) : default_namespace();
  // The prefix "pod/" is kubectl's, unless a namespace of that name has such a pod.
  if (name_space == "pod" && !find_pod_in(snapshot, name_space, name)) {
    name_space = default_namespace();
  }
  if (const auto id = find_pod_in(snapshot, name_space, name)) return *id;
  return bad_input("no pod {} runs or waits in the namespace {}.", in_quotes(name),
                   in_quotes(name_space));
}

void OutputFlags::declare(Flags& flags) {
  declare_output_flag(flags, format_);
  flags.toggle("--all", shows_all_rows_, "Show every row of each table, instead of the first 30.");
}

Result<> OutputFlags::print(const CommandOutput& output) const {
  constexpr std::size_t kMaxRows = 30;
  if (format_ == "json") return write_to_stdout(output_as_json(output));
  if (format_ == "csv") return write_to_stdout(output_as_csv(output));
  return write_to_stdout(
      output_as_text(output, shows_all_rows_ ? std::numeric_limits<std::size_t>::max() : kMaxRows));
}

}  // namespace kerf
