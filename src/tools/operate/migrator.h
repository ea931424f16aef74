#pragma once

#include <functional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "tools/operate/cluster_mirror.h"
#include "tools/operate/migration.h"

namespace kerf {

// Carries out migrations for `kerf defrag --apply`, one pod or one batch at a time. All of its
// state, including the time of the last move, is in the Migration objects, so another migrator can
// take over at any point.
class Migrator {
 public:
  struct Options {
    std::string name_space;  // If empty, every namespace.
    Millis between_moves{10'000};
    Millis cooldown{86'400'000};  // Migrations that have ended are kept for this long.
    std::function<void(const std::string&)> on_progress;  // Gets lines for the user.
    // Called a few times a second. If it returns true, open migrations are left for the next
    // migrator.
    std::function<bool()> should_stop;
  };

  Migrator(ApiClient& api, ClusterMirror& mirror, Options options)
      : api_(&api), mirror_(&mirror), options_(std::move(options)) {}

  // Runs every open migration to its end, oldest first and whoever created it. Deletes old ones.
  Result<> finish_open_migrations();
  // Creates a migration, or those of one batch, once `between_moves` allows, and runs them to their
  // ends. Fails unless they succeed.
  Result<> carry_out(std::span<const Migration> wanted);
  // Returns the controllers of the pods whose moves failed within the cooldown, as of the last call
  // of finish_open_migrations() or carry_out().
  std::set<std::string> controllers_in_cooldown() const;

  // Waits, and keeps the mirror current meanwhile. Returns false if should_stop() ends the wait.
  bool pause(Millis time);

 private:
  Result<> list();
  Result<> refresh(Migration& migration);
  Result<> run_to_end(std::span<Migration> batch);

  ApiClient* api_;
  ClusterMirror* mirror_;
  Options options_;
  std::vector<Migration> known_;  // Oldest first.
};

}  // namespace kerf
