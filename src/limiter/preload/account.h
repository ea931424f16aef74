#pragma once

#include <cstdint>

#include "limiter/abi/share_file.h"
#include "limiter/preload/system.h"

namespace kerf::limit {

// One process's access to the memory account of a share, which all of the share's processes have in
// common. This class is not thread-safe.
//
// Each process writes only its own slot of the share file, and the memory in use is the sum of all
// slots. A process adds to its slot first and checks the sum afterwards, so when two processes
// race, at least one sees the other, and neither waits for a lock. The kernel releases the lock on
// a slot when the owner's address space ends, and the next process to get that lock clears the
// slot.
class Account {
 public:
  // Maps a share file. Returns false if the file cannot be mapped or is not a valid share file.
  bool open(const Path& path);
  // Raises the limits by those of another share of the same GPU.
  void add_share(const ShareTerms& more);

  const ShareTerms& terms() const { return terms_; }
  ShareActivity& activity() { return file_->head.activity; }

  // Charges `bytes` if they fit within the limit, and returns whether they did. The first
  // successful call also charges for the process's CUDA context.
  bool try_charge(std::uint64_t bytes);
  // Charges `bytes` even beyond the limit, for memory that the driver has already allocated.
  void force_charge(std::uint64_t bytes);
  void refund(std::uint64_t bytes);

  // Returns the bytes charged to living processes, capped at the limit.
  std::uint64_t in_use();

 private:
  bool claim_slot();
  void clear_dead_slots();
  std::uint64_t sum() const;
  bool has_room_for(std::uint64_t bytes) const;

  Path path_{};
  ShareTerms terms_;
  ShareFile* file_ = nullptr;
  std::uint64_t* slot_ = nullptr;  // This process's slot. Null until the first charge.
  bool has_context_ = false;       // Whether the CUDA context has been charged.
};

}  // namespace kerf::limit
