#pragma once

#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "controlplane/dashboard/authorizer.h"
#include "controlplane/dashboard/cluster_overview.h"
#include "sim/trace/warnings.h"

namespace kerf {

// The HTTP routes of `kerf dashboard`, which is read-only. One thread follows the cluster and calls
// show(), note_progress() and is_watched(), while the server's thread calls answer().
class Dashboard {
 public:
  // If `authorizer` is null, only requests that are addressed to a loopback name are answered.
  // `is_live` is false for a dashboard of a snapshot file.
  Dashboard(std::unique_ptr<Authorizer> authorizer, bool is_live)
      : authorizer_(std::move(authorizer)), is_live_(is_live) {}

  // Replaces the overview that is served, and adds a sample to the trend. It must be called once
  // before answer().
  void show(std::shared_ptr<ClusterOverview> overview);
  // How well the overview agrees with the cluster. The times are from steady_now().
  struct Progress {
    Millis true_at;  // When the overview was last known to be true.
    Millis
        silent_from;  // When the API server counts as silent, unless it has answered again by then.
    std::string problem;  // A sentence, if some watch is failing.
    Warnings warnings;    // About what the overview lacks.
  };
  void note_progress(Progress progress);
  // Whether a visitor has fetched data in the last few seconds.
  bool is_watched() const;

  TextReply answer(const HttpCall& call);

 private:
  struct Sample {
    Millis at;
    MilliGpu allocated;
    MilliGpu usable;
    MilliGpu unusable;
    MilliGpu waiting;
  };

  TextReply answer_for_data(const HttpCall& call);
  std::string status() const;

  std::unique_ptr<Authorizer> authorizer_;
  bool is_live_;
  mutable std::mutex mutex_;  // Guards the members below.
  std::shared_ptr<ClusterOverview> overview_;
  std::deque<Sample> trend_;
  Progress progress_;
  std::optional<Millis> last_visit_;
};

// Whether an address of the form HOST or HOST:PORT can only mean the local machine.
bool is_loopback(std::string_view address);

}  // namespace kerf
