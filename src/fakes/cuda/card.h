#pragma once

#include <array>
#include <cstdint>
#include <string>

#include <pthread.h>

namespace kerf::fake_cuda {

using Nanos = std::int64_t;

Nanos now();

// An emulated GPU, whose state is in a file that all its processes map. Its memory can run out. Its
// time is divided equally among the processes that have work, which is the net effect of a real
// driver's time slicing.
class Card {
 public:
  static constexpr std::size_t kMaxMarks = 64;

  // Opens or creates the file, and claims a slot in it for this process. Aborts on failure.
  Card(const std::string& path, std::uint64_t bytes);

  std::uint64_t total() const { return bytes_; }
  std::uint64_t used();
  // Allocates memory for this process. Returns false if the GPU is out of memory.
  bool take(std::uint64_t bytes);
  void give_back(std::uint64_t bytes);
  // Returns how many allocations, by any process, have failed for lack of memory.
  std::uint64_t refusals();

  // Queues work, which each process runs in order. submit() and work_left() return how much of this
  // process's work is still to run.
  Nanos submit(Nanos work);
  Nanos work_left() { return submit(0); }

  // A mark implements a CUDA event: it is reached when the work submitted before it is done.
  // time_of_mark() returns zero until then.
  void set_mark(std::size_t mark);
  Nanos time_of_mark(std::size_t mark);

 private:
  struct Mark {
    Nanos position;
    Nanos time;
  };

  // One process's use of the GPU. The owner of slot N holds a lock on byte N of the file.
  struct ProcessSlot {
    bool is_taken;
    std::uint64_t bytes;
    Nanos submitted;
    Nanos done;
    std::array<Mark, kMaxMarks> marks;
  };

  struct State {
    pthread_mutex_t mutex;
    bool is_ready;
    std::uint64_t refusals;
    Nanos advanced_to;
    std::size_t slots_used;
    std::array<ProcessSlot, 256> slots;
  };

  class Lock;

  bool lock_byte(std::size_t byte, short kind, bool wait = false) const;
  std::uint64_t used_by_live_processes();
  void advance();

  std::uint64_t bytes_;
  int file_;
  State* state_ = nullptr;
  ProcessSlot* slot_ = nullptr;
};

}  // namespace kerf::fake_cuda
