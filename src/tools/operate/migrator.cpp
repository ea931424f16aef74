#include "tools/operate/migrator.h"

#include <algorithm>

#include <fmt/format.h>

#include "base/text.h"
#include "k8s/fields/names.h"
#include "scheduler/defrag/movability.h"
#include "tools/operate/migration_steps.h"

namespace kerf {
namespace {

constexpr Millis kFirstPause{100};
constexpr Millis kLongestPause{2000};

Result<Migration> migration_in(const HttpResponse& response) {
  JsonDocument document;
  const Result<Json> object = parse_response(response, document);
  if (!object) return failed("cannot create or read a Migration: {}", object.error().message);
  return decode_migration(*object);
}

}  // namespace

bool Migrator::pause(Millis time) {
  for (const Millis end = api_->now() + time; !options_.should_stop(); mirror_->poll(kFirstPause)) {
    if (api_->now() >= end) return true;
  }
  return false;
}

Result<> Migrator::list() {
  const HttpResponse response = api_->call(
      {.path = options_.name_space.empty()
                   ? fmt::format("/{}/migrations", names::kApi)
                   : path_in_namespace(options_.name_space, "migrations", "", names::kApi)});
  if (response.status == 404) {
    return failed("the cluster has no Migration kind. Run: kerf crds | kubectl apply -f -");
  }
  JsonDocument document;
  const Result<Json> all = parse_response(response, document);
  if (!all) return failed("cannot list the Migrations: {}", all.error().message);
  known_.clear();
  for (const Json& object : (*all)["items"].items()) {
    Migration migration = decode_migration(object);
    if (!object.take_problem()) known_.push_back(std::move(migration));
  }
  std::ranges::stable_sort(known_, {}, &Migration::created);
  return {};
}

Result<> Migrator::refresh(Migration& migration) {
  if (migration.has_ended()) return {};
  const HttpResponse response = api_->call({.path = migration.path()});
  if (response.status == 404) {
    api_->call({.method = "DELETE", .path = migration.reservation_path()});
    migration.phase = Migration::Phase::kFailed;
    migration.message = "Its Migration was deleted.";
  } else {
    migration = KERF_TRY(migration_in(response));
  }
  return {};
}

Result<> Migrator::run_to_end(std::span<Migration> batch) {
  const auto have_ended = [&batch] { return std::ranges::all_of(batch, &Migration::has_ended); };
  for (Millis wait = kFirstPause; !have_ended();) {
    const std::vector before(batch.begin(), batch.end());
    KERF_TRY(advance(batch, *api_, *mirror_));
    wait = std::min(wait * 2, kLongestPause);
    for (std::size_t i = 0; i < batch.size(); ++i) {
      const Migration& now = batch[i];
      if (now.phase != before[i].phase) wait = kFirstPause;
      if (now.phase == before[i].phase && now.message == before[i].message) continue;
      options_.on_progress(fmt::format("{}: {}. {}", namespaced_name(now.name_space, now.pod),
                                       name_of(now.phase), now.message));
    }
    if (have_ended()) break;
    if (!pause(wait)) {
      return failed("stopped. The next kerf defrag --apply goes on with {}.", batch.front().name);
    }
    for (Migration& migration : batch) KERF_TRY(refresh(migration));
  }
  return {};
}

Result<> Migrator::finish_open_migrations() {
  KERF_TRY(list());
  for (auto first = known_.begin(); first != known_.end();) {
    const auto is_of_its_batch = [&first](const Migration& one) {
      return one.batch == first->batch && one.name_space == first->name_space;
    };
    const auto end = first->batch.empty()
                         ? first + 1
                         : std::stable_partition(first + 1, known_.end(), is_of_its_batch);
    KERF_TRY(run_to_end({first, end}));
    first = end;
  }
  for (const Migration& migration : known_) {
    if (migration.since + options_.cooldown < api_->now() &&
        migration.created + options_.between_moves < api_->now()) {
      api_->call({.method = "DELETE", .path = migration.path()});
    }
  }
  return {};
}

Result<> Migrator::carry_out(std::span<const Migration> wanted) {
  while (true) {
    KERF_TRY(finish_open_migrations());
    if (known_.empty()) break;
    // Creation times are cut off to whole seconds.
    const Millis left = known_.back().created + Millis(999) + options_.between_moves - api_->now();
    if (left <= Millis()) break;
    if (!pause(left)) return failed("stopped.");
  }
  std::vector<Migration> batch;
  for (const Migration& one : wanted) {
    batch.push_back(KERF_TRY(migration_in(api_->call(create_migration_request(one)))));
  }
  KERF_TRY(run_to_end(batch));
  const auto failure = std::ranges::find(batch, Migration::Phase::kFailed, &Migration::phase);
  if (failure == batch.end()) return {};
  return failed("{} was not moved, and the rest of the plan is dropped. {}",
                namespaced_name(failure->name_space, failure->pod), failure->message);
}

std::set<std::string> Migrator::controllers_in_cooldown() const {
  std::set<std::string> keys;
  for (const Migration& migration : known_) {
    if (migration.phase == Migration::Phase::kFailed &&
        migration.since + options_.cooldown > api_->now()) {
      keys.insert(controller_key(migration.name_space, migration.controller));
    }
  }
  return keys;
}

}  // namespace kerf
