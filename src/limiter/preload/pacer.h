#pragma once

#include <array>
#include <cstdint>

#include "limiter/abi/cuda_api.h"
#include "limiter/abi/share_file.h"
#include "limiter/preload/neighbours.h"

namespace kerf::limit {

enum class Work : std::uint8_t { kKernel, kGraph };

// Holds one process's launches on one GPU to the share's part of its time.
//
// Launches go in batches of about two milliseconds. The first of each is timed between two events,
// and the batch is charged by the mean of those samples. A batch waits only while the tenant has
// had more than its share lately, and more for its size than some neighbour that is busy.
//
// It has no thread, and never waits for the GPU for long, so it cannot bring about a deadlock.
class Pacer {
 public:
  struct Sample {
    enum class State : std::uint8_t { kFree, kBeingLaunched, kRunning };

    State state = State::kFree;
    Work work = Work::kKernel;
    cuda::Context context = nullptr;  // Of its events.
    cuda::Event start = nullptr;
    cuda::Event end = nullptr;
    Nanos charged = 0;
    Nanos batch = 0;  // What was charged for it and the launches behind it.
    Neighbours at_launch;
  };

  struct Turn {
    int launches = 1;  // So many may go, the caller's included.
    Sample* sample = nullptr;
  };

  // The first two must outlive it.
  void start(const ShareTerms& terms, ShareActivity& activity, const Path& gpu_folder,
             const char* name);

  // The caller then launches on `stream`, which is not being captured, and calls launched().
  Turn await_turn(Work work, cuda::Context context, cuda::Stream stream);
  void launched(const Turn& turn, cuda::Stream stream);

  // To be called before the context may be destroyed.
  void leave(cuda::Context context);

 private:
  struct Mean {
    Nanos time = 0;
    int samples = 0;
  };

  void catch_up(Nanos time);
  void harvest(Sample& sample);
  Nanos without_neighbours(Nanos elapsed, const Neighbours& before) const;
  void charge(Nanos amount, Nanos time);
  void publish(Nanos time);
  bool is_ahead(Nanos time, bool was_held) const;
  bool has_too_much_queued(Nanos waited);
  Sample* find_sample(Sample::State state);
  Turn begin_batch(Work work, cuda::Context context, cuda::Stream stream);

  Mutex mutex_;
  const ShareTerms* terms_ = nullptr;
  ShareActivity* activity_ = nullptr;
  Path gpu_folder_{};
  Path name_{};
  Neighbours neighbours_;
  Nanos next_look_ = 0;
  Nanos published_ = 0;
  Nanos patience_ = kSecond;
  std::array<Mean, 2> means_{};  // By Work.
  std::array<Sample, 8> samples_{};
  std::uint32_t random_ = 1;
};

}  // namespace kerf::limit
