#include "limiter/preload/account.h"

#include <algorithm>
#include <atomic>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace kerf::limit {
namespace {

using Shared = std::atomic_ref<std::uint64_t>;

// Takes or releases the lock on a slot without waiting. The lock belongs to the open file
// description, not to the process.
bool lock_slot(int file, std::size_t slot, short kind) {
  struct flock range{};
  range.l_type = kind;
  range.l_start = static_cast<off_t>(slot);
  range.l_len = 1;
  return fcntl(file, F_OFD_SETLK, &range) == 0;
}

std::size_t count_slots(ShareFile& file) {
  return std::min(Shared(file.slots_used).load(), file.slots.size());
}

}  // namespace

bool Account::open(const Path& path) {
  path_ = path;
  const int file = ::open(path.data(), O_RDWR | O_CLOEXEC);
  if (file < 0) return false;
  const bool is_whole = lseek(file, 0, SEEK_END) >= off_t{sizeof(ShareFile)};
  void* mapped = is_whole
                     ? mmap(nullptr, sizeof(ShareFile), PROT_READ | PROT_WRITE, MAP_SHARED, file, 0)
                     : MAP_FAILED;
  close(file);
  if (mapped == MAP_FAILED) return false;
  terms_ = static_cast<ShareFile*>(mapped)->head.terms;
  if (!terms_.is_valid()) {
    munmap(mapped, sizeof(ShareFile));
    return false;
  }
  file_ = static_cast<ShareFile*>(mapped);
  return true;
}

void Account::add_share(const ShareTerms& more) {
  terms_.milli = static_cast<std::uint16_t>(terms_.milli + more.milli);
  terms_.memory_bytes += more.memory_bytes;
}

// Locks a free slot for this process. The descriptor is closed, and only a memory mapping keeps the
// file open. The lock therefore survives a program that closes every descriptor, and is inherited
// by neither fork nor exec.
bool Account::claim_slot() {
  const Locked no_fork(fork_guard());
  const int file = ::open(path_.data(), O_RDWR | O_CLOEXEC);
  if (file < 0) return false;
  std::size_t slot = 0;
  while (slot < file_->slots.size() && !lock_slot(file, slot, F_WRLCK)) ++slot;
  void* anchor =
      slot < file_->slots.size() ? mmap(nullptr, 1, PROT_NONE, MAP_SHARED, file, 0) : MAP_FAILED;
  close(file);
  if (anchor == MAP_FAILED) return false;
  madvise(anchor, 1, MADV_DONTFORK);
  slot_ = &file_->slots[slot];
  Shared(*slot_).store(0);
  const Shared used(file_->slots_used);
  std::uint64_t seen = used;
  while (seen <= slot && !used.compare_exchange_weak(seen, slot + 1)) {
  }
  return true;
}

// Zeroes the slots whose owners have exited, which are the slots that can be locked.
void Account::clear_dead_slots() {
  const Locked no_fork(fork_guard());
  const int file = ::open(path_.data(), O_RDWR | O_CLOEXEC);
  if (file < 0) return;
  for (std::size_t slot = 0; slot < count_slots(*file_); ++slot) {
    const Shared bytes(file_->slots[slot]);
    if (bytes == 0 || !lock_slot(file, slot, F_WRLCK)) continue;
    bytes = 0;
    lock_slot(file, slot, F_UNLCK);
  }
  close(file);
}

std::uint64_t Account::sum() const {
  std::uint64_t total = 0;
  for (std::size_t slot = 0; slot < count_slots(*file_); ++slot) {
    total += Shared(file_->slots[slot]);
  }
  return total;
}

bool Account::has_room_for(std::uint64_t bytes) const {
  return bytes <= terms_.memory_bytes && sum() <= terms_.memory_bytes - bytes;
}

bool Account::try_charge(std::uint64_t bytes) {
  if (bytes > terms_.memory_bytes) return false;
  if (slot_ == nullptr && !claim_slot()) {
    print_warning("cannot claim a slot in the share's file, which has room for 1024 processes",
                  path_.data());
    return false;
  }
  bytes += has_context_ ? 0 : terms_.context_bytes;
  constexpr int kAttempts = 8;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    if (!has_room_for(bytes)) clear_dead_slots();
    if (!has_room_for(bytes)) return false;
    Shared(*slot_) += bytes;
    if (has_room_for(0)) return has_context_ = true;
    // Two racing processes may each have seen the other's charge. Back off for a random time.
    Shared(*slot_) -= bytes;
    sleep_for(now() % 50'000);
  }
  return false;
}

void Account::force_charge(std::uint64_t bytes) {
  if (slot_ != nullptr) Shared(*slot_) += bytes;
}

void Account::refund(std::uint64_t bytes) {
  if (slot_ != nullptr) Shared(*slot_) -= bytes;
}

std::uint64_t Account::in_use() {
  clear_dead_slots();
  return std::min(sum(), terms_.memory_bytes);
}

}  // namespace kerf::limit
