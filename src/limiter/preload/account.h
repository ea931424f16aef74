#pragma once

#include <cstdint>

#include "limiter/abi/share_file.h"
#include "limiter/preload/system.h"

namespace kerf::limit {

// One process's side of a share's memory account. It is for one thread at a time.
//
// Each process writes only its own slot, and the account is the sum of all. It adds first and sums
// afterwards, so of two that race at least one sees the other, and none ever waits. The kernel
// drops the lock on a slot with its owner's address space, and whoever gets the lock then clears
// the slot.
class Account {
 public:
  // Returns whether it is a share's file.
  bool open(const Path& path);
  // Adds another share of the same GPU to the terms.
  void widen(const ShareTerms& more);

  const ShareTerms& terms() const { return terms_; }
  ShareActivity& activity() { return file_->head.activity; }

  // The first charges for the process's context too.
  bool take(std::uint64_t bytes);
  // For what the driver has handed out already.
  void take_anyway(std::uint64_t bytes);
  void give_back(std::uint64_t bytes);

  // By the processes that live, and at most the limit.
  std::uint64_t in_use();

 private:
  bool join();
  void clear_the_dead();
  std::uint64_t sum() const;
  bool has_room_for(std::uint64_t bytes) const;

  Path path_{};
  ShareTerms terms_;
  ShareFile* file_ = nullptr;
  std::uint64_t* slot_ = nullptr;
  bool has_context_ = false;
};

}  // namespace kerf::limit
