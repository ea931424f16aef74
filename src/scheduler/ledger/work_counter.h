#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

namespace kerf {

// Counts the work that the engine has done. The engine has no clock, so this is what bounds a step:
// the same events give the same count on every machine. One unit is roughly a look at one node or
// one booking, which takes about 0.1 microseconds.
class WorkCounter {
 public:
  void add(std::size_t units) { total_ += units; }
  std::uint64_t total() const { return total_; }

 private:
  std::uint64_t total_ = 0;
};

// An allowance of work, which starts to be spent when it is made.
class WorkBudget {
 public:
  WorkBudget(const WorkCounter& counter, std::uint64_t units)
      : counter_(&counter), units_(units), spent_at_(counter.total() + units) {}

  bool is_spent() const { return counter_->total() >= spent_at_; }

  // A copy that has at least half of the original allowance left.
  WorkBudget topped_up() const {
    WorkBudget copy = *this;
    copy.spent_at_ = std::max(spent_at_, counter_->total() + (units_ / 2));
    return copy;
  }

 private:
  const WorkCounter* counter_;
  std::uint64_t units_;
  std::uint64_t spent_at_;
};

}  // namespace kerf
