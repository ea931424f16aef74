#include "limiter/preload/neighbours.h"

#include <algorithm>
#include <cstring>

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include "limiter/preload/recent_use.h"

namespace kerf::limit {
namespace {

// A tenant that waits for one kernel and then launches the next counts as busy throughout.
constexpr Nanos kBetweenKernels = 2 * kMillisecond;
constexpr Nanos kActiveFor = 100 * kMillisecond;

void add_neighbour(const ShareHead& share, Neighbours& all) {
  const auto& [until, total, use] = share.activity;
  if (!share.terms.is_valid() || until < 0 || until > all.seen_at + kLongestQueue) return;
  all.busy_total +=
      std::clamp<Nanos>(total, 0, Nanos{1} << 54) - std::max<Nanos>(until - all.seen_at, 0);
  if (until + kActiveFor > all.seen_at) ++all.active;
  if (until + kBetweenKernels <= all.seen_at) return;
  const double level = RecentUse(use, all.seen_at).level(share.terms.milli);
  all.lowest_level = all.busy++ == 0 ? level : std::min(all.lowest_level, level);
}

}  // namespace

Neighbours read_neighbours(const Path& folder, const Path& own_name) {
  Neighbours all{.seen_at = now()};
  DIR* list = opendir(folder.data());
  if (list == nullptr) return all;
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread uses this directory stream.
  while (const dirent* entry = readdir(list)) {
    if (entry->d_name[0] == '.' || std::strcmp(entry->d_name, own_name.data()) == 0) continue;
    const int file = openat(dirfd(list), entry->d_name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) continue;
    ShareHead share;
    if (pread(file, &share, sizeof share, 0) == sizeof share) add_neighbour(share, all);
    close(file);
  }
  closedir(list);
  return all;
}

}  // namespace kerf::limit
