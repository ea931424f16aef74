#pragma once

#include <array>
#include <cstdint>

#include "limiter/abi/cuda_api.h"
#include "limiter/abi/share_file.h"
#include "limiter/preload/neighbours.h"

namespace kerf::limit {

enum class Work : std::uint8_t { kKernel, kGraph };

// Delays one process's launches on one GPU, to keep its share within its fraction of the GPU's
// time.
//
// Launches are admitted in batches of about two milliseconds of work. The first launch of each
// batch is timed between two CUDA events, and batches are charged by the mean of those samples. A
// batch waits only while the share's recent use is above its fraction and, unless pacing is strict,
// also above that of some busy neighbour, each relative to its size.
//
// The pacer has no thread and never waits long for the GPU, so it cannot cause a deadlock.
class Pacer {
 public:
  // The timing of the first launch of a batch.
  struct Sample {
    enum class State : std::uint8_t { kFree, kBeingLaunched, kRunning };

    State state = State::kFree;
    Work work = Work::kKernel;
    cuda::Context context = nullptr;  // The context that owns the two events.
    cuda::Event start = nullptr;
    cuda::Event end = nullptr;
    Nanos charged = 0;     // The estimate that was charged for the timed launch.
    Nanos batch_time = 0;  // The estimate for that launch and those queued behind it.
    Neighbours at_launch;
  };

  struct Batch {
    int launches = 1;          // How many launches may go ahead, including the caller's.
    Sample* sample = nullptr;  // Null if the batch is not timed.
  };

  // `gpu_folder` holds the files of all shares of the GPU, and `name` is this share's. REQUIRES:
  // `terms` and `activity` outlive the pacer.
  void start(const ShareTerms& terms, ShareActivity& activity, const Path& gpu_folder,
             const char* name);

  // Blocks until the next batch may start. The caller then launches on `stream` and calls
  // launched(). REQUIRES: `stream` is not being captured.
  Batch await_batch(Work work, cuda::Context context, cuda::Stream stream);
  void launched(const Batch& batch, cuda::Stream stream);

  // Destroys the pacer's events in `context`. Call this before anything that may destroy the
  // context.
  void forget_context(cuda::Context context);

 private:
  struct Mean {
    Nanos time = 0;
    int samples = 0;
  };

  void refresh(Nanos time);
  void collect_sample(Sample& sample);
  Nanos without_neighbours(Nanos elapsed, const Neighbours& before) const;
  void charge(Nanos amount, Nanos time);
  void publish(Nanos time);
  bool is_ahead(Nanos time, bool was_held) const;
  bool has_too_much_queued(Nanos waited);
  Sample* find_sample(Sample::State state);
  Batch begin_batch(Work work, cuda::Context context, cuda::Stream stream);

  Mutex mutex_;
  const ShareTerms* terms_ = nullptr;
  ShareActivity* activity_ = nullptr;
  Path gpu_folder_{};
  Path name_{};
  Neighbours neighbours_;
  Nanos next_scan_ = 0;
  Nanos published_ = 0;  // The last `busy_until` that this process wrote.
  Nanos queue_timeout_ = kSecond;
  std::array<Mean, 2> means_{};  // The mean time of a launch, indexed by Work.
  std::array<Sample, 8> samples_{};
  std::uint32_t random_ = 1;
};

}  // namespace kerf::limit
