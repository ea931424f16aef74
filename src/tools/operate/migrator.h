#pragma once

#include <functional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "tools/operate/cluster_mirror.h"
#include "tools/operate/migration.h"

namespace kerf {

// Carries out migrations, one at a time. All that it goes by is in the Migration objects, the time
// of the last move too, so another one can take over at any point.
class Migrator {
 public:
  struct Options {
    std::string name_space;  // Empty: all.
    Millis between_moves{10'000};
    Millis cooldown{86'400'000};  // Migrations that have ended are kept for this long.
    std::function<void(const std::string&)> on_progress;
    // Is asked a few times a second. What is under way is then left for the next migrator.
    std::function<bool()> should_stop;
  };

  Migrator(ApiClient& api, ClusterMirror& mirror, Options options)
      : api_(&api), mirror_(&mirror), options_(std::move(options)) {}

  // Those that anybody has created, oldest first. It also deletes old ones.
  Result<> finish_open_ones();
  // Creates it when the rate allows, and sees it through. Fails unless it succeeds.
  Result<> carry_out(const Migration& wanted);
  // As of the last call of those two: the controllers of the pods whose moves have failed.
  std::set<std::string> controllers_in_cooldown() const;

  // Keeps the mirror current meanwhile. Returns false if it is to stop.
  bool pause(Millis time);

 private:
  Result<> list();
  Result<Migration> run_to_end(Migration migration);

  ApiClient* api_;
  ClusterMirror* mirror_;
  Options options_;
  std::vector<Migration> known_;  // Oldest first.
};

}  // namespace kerf
