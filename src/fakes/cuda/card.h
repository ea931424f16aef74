#pragma once

#include <array>
#include <cstdint>
#include <string>

#include <pthread.h>

namespace kerf::simcuda {

using Nanos = std::int64_t;

Nanos now();

// An emulated GPU, in a file that all its processes map. Its memory runs out, and its time goes in
// equal parts to the processes that have work, as a driver's time slices come to.
class Card {
 public:
  static constexpr std::size_t kMostMarks = 64;

  // Takes a seat for this process. Ends the process if it cannot.
  Card(const std::string& path, std::uint64_t bytes);

  std::uint64_t total() const { return bytes_; }
  std::uint64_t used();
  bool take(std::uint64_t bytes);
  void give_back(std::uint64_t bytes);
  // How often any process has been refused memory.
  std::uint64_t refusals();

  // All of a process's work is done in order. Both return how much of it is left.
  Nanos submit(Nanos work);
  Nanos work_left() { return submit(0); }

  // A mark is passed once the work submitted before it is done. Its time is zero until then.
  void set_mark(std::size_t mark);
  Nanos time_of_mark(std::size_t mark);

 private:
  struct Mark {
    Nanos position;
    Nanos time;
  };

  struct Seat {
    bool is_taken;
    std::uint64_t bytes;
    Nanos submitted;
    Nanos done;
    std::array<Mark, kMostMarks> marks;
  };

  struct State {
    pthread_mutex_t mutex;
    bool is_ready;
    std::uint64_t refusals;
    Nanos advanced_to;
    std::size_t seats_used;
    std::array<Seat, 256> seats;
  };

  class Lock;

  bool lock_byte(std::size_t byte, short kind, bool wait = false) const;
  std::uint64_t used_by_the_living();
  void advance();

  std::uint64_t bytes_;
  int file_;
  State* state_ = nullptr;
  Seat* seat_ = nullptr;
};

}  // namespace kerf::simcuda
