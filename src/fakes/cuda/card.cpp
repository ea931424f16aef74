#include "fakes/cuda/card.h"

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <thread>

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

namespace kerf::fake_cuda {
namespace {

void check_or_abort(bool condition, const std::string& path) {
  if (condition) return;
  std::perror(("the fake CUDA driver cannot use " + path).c_str());
  std::abort();
}

}  // namespace

Nanos now() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

class Card::Lock {
 public:
  explicit Lock(State& state) : mutex_(&state.mutex) {
    // A process changes one word at a time, so the state is consistent even if it dies holding the
    // lock.
    if (pthread_mutex_lock(mutex_) == EOWNERDEAD) pthread_mutex_consistent(mutex_);
  }
  Lock(const Lock&) = delete;
  Lock& operator=(const Lock&) = delete;
  ~Lock() { pthread_mutex_unlock(mutex_); }

 private:
  pthread_mutex_t* mutex_;
};

Card::Card(const std::string& path, std::uint64_t bytes)
    : bytes_(bytes), file_(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
  check_or_abort(file_ >= 0 && ftruncate(file_, sizeof(State)) == 0, path);
  void* mapped = mmap(nullptr, sizeof(State), PROT_READ | PROT_WRITE, MAP_SHARED, file_, 0);
  check_or_abort(mapped != MAP_FAILED, path);
  state_ = static_cast<State*>(mapped);
  const std::size_t slots = state_->slots.size();
  lock_byte(slots, F_WRLCK, true);
  if (!state_->is_ready) {
    pthread_mutexattr_t kind{};
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    state_->is_ready = pthread_mutex_init(&state_->mutex, &kind) == 0;
  }
  lock_byte(slots, F_UNLCK);
  const Lock lock(*state_);
  std::size_t slot = 0;
  while (slot < slots && !lock_byte(slot, F_WRLCK)) ++slot;
  check_or_abort(slot < slots, path);
  state_->slots_used = std::max(state_->slots_used, slot + 1);
  slot_ = &(state_->slots[slot] = {.is_taken = true});
}

bool Card::lock_byte(std::size_t byte, short kind, bool wait) const {
  struct flock range{};
  range.l_type = kind;
  range.l_start = static_cast<off_t>(byte);
  range.l_len = 1;
  return fcntl(file_, wait ? F_SETLKW : F_SETLK, &range) == 0;
}

// Also clears the slots whose owners have exited.
std::uint64_t Card::used_by_live_processes() {
  std::uint64_t used = 0;
  for (std::size_t i = 0; i < state_->slots_used; ++i) {
    ProcessSlot& slot = state_->slots[i];
    if (slot.is_taken && &slot != slot_ && lock_byte(i, F_WRLCK)) {
      slot = {};
      lock_byte(i, F_UNLCK);
    }
    used += slot.bytes;
  }
  return used;
}

std::uint64_t Card::used() {
  const Lock lock(*state_);
  return used_by_live_processes();
}

bool Card::take(std::uint64_t bytes) {
  const Lock lock(*state_);
  // A process that is exiting may not have released its slot yet, so retry for a moment.
  for (int attempt = 0; bytes > bytes_ - used_by_live_processes(); ++attempt) {
    if (attempt == 50) {
      ++state_->refusals;
      return false;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  slot_->bytes += bytes;
  return true;
}

void Card::give_back(std::uint64_t bytes) {
  const Lock lock(*state_);
  slot_->bytes -= bytes;
}

std::uint64_t Card::refusals() {
  const Lock lock(*state_);
  return state_->refusals;
}

// Runs the queued work of all processes up to the present time.
void Card::advance() {
  const auto slots = std::span(state_->slots).first(state_->slots_used);
  const Nanos end = now();
  for (Nanos& time = state_->advanced_to;;) {
    Nanos busy = 0;
    Nanos step = end - time;
    for (const ProcessSlot& slot : slots) {
      if (slot.done == slot.submitted) continue;
      ++busy;
      step = std::min(step, slot.submitted - slot.done);
    }
    if (busy == 0) {
      time = end;
      return;
    }
    step = std::min(step, (end - time) / busy);
    if (step <= 0) return;
    for (ProcessSlot& slot : slots) {
      if (slot.done == slot.submitted) continue;
      for (Mark& mark : slot.marks) {
        const Nanos ahead = mark.position - slot.done;
        if (ahead > 0 && ahead <= step) mark.time = time + (ahead * busy);
      }
      slot.done += step;
    }
    time += step * busy;
  }
}

Nanos Card::submit(Nanos work) {
  const Lock lock(*state_);
  advance();
  return (slot_->submitted += work) - slot_->done;
}

void Card::set_mark(std::size_t mark) {
  const Lock lock(*state_);
  advance();
  slot_->marks[mark] = {slot_->submitted,
                        slot_->done == slot_->submitted ? state_->advanced_to : 0};
}

Nanos Card::time_of_mark(std::size_t mark) {
  const Lock lock(*state_);
  if (slot_->marks[mark].time == 0) advance();
  return slot_->marks[mark].time;
}

}  // namespace kerf::fake_cuda
