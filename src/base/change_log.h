#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

namespace kerf {

// Remembers which things have changed, for any number of readers that each catch up when they need
// to. A reader keeps the version() that it last saw. Catching up visits each changed thing once,
// however often it has changed. `Id` is a dense id, such as a NodeId.
template <typename Id>
class ChangeLog {
 public:
  using Version = std::uint64_t;

  void note(Id id) {
    const std::size_t index = id.index();
    if (index >= links_.size()) links_.resize(index + 1);
    Link& link = links_[index];
    link.changed_at = ++version_;
    if (latest_ == index) return;
    if (link.earlier != kNone) links_[link.earlier].later = link.later;
    if (link.later != kNone) links_[link.later].earlier = link.earlier;
    link.earlier = latest_;
    link.later = kNone;
    if (latest_ != kNone) links_[latest_].later = index;
    latest_ = index;
  }

  Version version() const { return version_; }

  // Calls visit(id) for each thing that has changed since `seen`, and brings `seen` up to date.
  // REQUIRES: `visit` notes no change.
  template <typename Visit>
  void catch_up(Version& seen, Visit visit) const {
    for (std::size_t index = latest_; index != kNone && links_[index].changed_at > seen;
         index = links_[index].earlier) {
      visit(Id(index));
    }
    seen = version_;
  }

 private:
  static constexpr std::size_t kNone = std::numeric_limits<std::size_t>::max();

  // The things form a linked list, in the order of their last changes.
  struct Link {
    Version changed_at = 0;
    std::size_t earlier = kNone;
    std::size_t later = kNone;
  };

  std::vector<Link> links_;
  std::size_t latest_ = kNone;
  Version version_ = 0;
};

}  // namespace kerf
