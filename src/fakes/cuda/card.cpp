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

namespace kerf::simcuda {
namespace {

void insist(bool condition, const std::string& path) {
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
  insist(file_ >= 0 && ftruncate(file_, sizeof(State)) == 0, path);
  void* mapped = mmap(nullptr, sizeof(State), PROT_READ | PROT_WRITE, MAP_SHARED, file_, 0);
  insist(mapped != MAP_FAILED, path);
  state_ = static_cast<State*>(mapped);
  const std::size_t seats = state_->seats.size();
  lock_byte(seats, F_WRLCK, true);
  if (!state_->is_ready) {
    pthread_mutexattr_t kind{};
    pthread_mutexattr_init(&kind);
    pthread_mutexattr_setpshared(&kind, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&kind, PTHREAD_MUTEX_ROBUST);
    state_->is_ready = pthread_mutex_init(&state_->mutex, &kind) == 0;
  }
  lock_byte(seats, F_UNLCK);
  const Lock lock(*state_);
  std::size_t seat = 0;
  while (seat < seats && !lock_byte(seat, F_WRLCK)) ++seat;
  insist(seat < seats, path);
  state_->seats_used = std::max(state_->seats_used, seat + 1);
  seat_ = &(state_->seats[seat] = {.is_taken = true});
}

bool Card::lock_byte(std::size_t byte, short kind, bool wait) const {
  struct flock range{};
  range.l_type = kind;
  range.l_start = static_cast<off_t>(byte);
  range.l_len = 1;
  return fcntl(file_, wait ? F_SETLKW : F_SETLK, &range) == 0;
}

// Also clears the slots whose owners have exited.
std::uint64_t Card::used_by_the_living() {
  std::uint64_t used = 0;
  for (std::size_t i = 0; i < state_->seats_used; ++i) {
    Seat& seat = state_->seats[i];
    if (seat.is_taken && &seat != seat_ && lock_byte(i, F_WRLCK)) {
      seat = {};
      lock_byte(i, F_UNLCK);
    }
    used += seat.bytes;
  }
  return used;
}

std::uint64_t Card::used() {
  const Lock lock(*state_);
  return used_by_the_living();
}

bool Card::take(std::uint64_t bytes) {
  const Lock lock(*state_);
  // A process that is exiting may not have released its slot yet, so retry for a moment.
  for (int attempt = 0; bytes > bytes_ - used_by_the_living(); ++attempt) {
    if (attempt == 50) {
      ++state_->refusals;
      return false;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  seat_->bytes += bytes;
  return true;
}

void Card::give_back(std::uint64_t bytes) {
  const Lock lock(*state_);
  seat_->bytes -= bytes;
}

std::uint64_t Card::refusals() {
  const Lock lock(*state_);
  return state_->refusals;
}

// Runs the queued work of all processes up to the present time.
void Card::advance() {
  const auto seats = std::span(state_->seats).first(state_->seats_used);
  const Nanos end = now();
  for (Nanos& time = state_->advanced_to;;) {
    Nanos busy = 0;
    Nanos step = end - time;
    for (const Seat& seat : seats) {
      if (seat.done == seat.submitted) continue;
      ++busy;
      step = std::min(step, seat.submitted - seat.done);
    }
    if (busy == 0) {
      time = end;
      return;
    }
    step = std::min(step, (end - time) / busy);
    if (step <= 0) return;
    for (Seat& seat : seats) {
      if (seat.done == seat.submitted) continue;
      for (Mark& mark : seat.marks) {
        const Nanos ahead = mark.position - seat.done;
        if (ahead > 0 && ahead <= step) mark.time = time + (ahead * busy);
      }
      seat.done += step;
    }
    time += step * busy;
  }
}

Nanos Card::submit(Nanos work) {
  const Lock lock(*state_);
  advance();
  return (seat_->submitted += work) - seat_->done;
}

void Card::set_mark(std::size_t mark) {
  const Lock lock(*state_);
  advance();
  seat_->marks[mark] = {seat_->submitted,
                        seat_->done == seat_->submitted ? state_->advanced_to : 0};
}

Nanos Card::time_of_mark(std::size_t mark) {
  const Lock lock(*state_);
  if (seat_->marks[mark].time == 0) advance();
  return seat_->marks[mark].time;
}

}  // namespace kerf::simcuda
