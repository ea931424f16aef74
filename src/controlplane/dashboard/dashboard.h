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

namespace kerf {

// The dashboard's pages and routes. It only reads.
class Dashboard {
 public:
  // Without a gatekeeper, it answers only calls that are addressed to a loopback name.
  Dashboard(std::unique_ptr<Authorizer> authorizer, bool is_live)
      : authorizer_(std::move(authorizer)), is_live_(is_live) {}

  // These three are for one thread, and answer() is for another.
  void show(std::shared_ptr<ClusterOverview> overview);
  void note_progress(bool is_current);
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
  mutable std::mutex mutex_;  // Of the rest.
  std::shared_ptr<ClusterOverview> overview_;
  std::deque<Sample> trend_;
  bool is_current_ = true;
  std::optional<Millis> last_visit_;
};

// Whether HOST or HOST:PORT can only be this machine.
bool is_loopback(std::string_view address);

}  // namespace kerf
