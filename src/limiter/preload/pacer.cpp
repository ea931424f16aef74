#include "limiter/preload/pacer.h"

#include <algorithm>
#include <atomic>
#include <cstring>

#include "limiter/preload/driver.h"
#include "limiter/preload/recent_use.h"

namespace kerf::limit {
namespace {

using State = Pacer::Sample::State;

constexpr Nanos kBatchTime = 2 * kMillisecond;
constexpr Nanos kMaxLaunchesPerBatch = 64;
constexpr Nanos kPause = kMillisecond / 2;
// A share runs until its level exceeds the lowest busy neighbour's by this much, and then waits
// until it no longer exceeds it at all.
constexpr double kLead = 0.02;

void destroy_events(Pacer::Sample& sample) {
  for (const cuda::Event event : {sample.start, sample.end}) {
    if (event != nullptr) driver().cuEventDestroy_v2(event);
  }
  sample = {};
}

bool record_start(Pacer::Sample& sample, cuda::Context context, cuda::Stream stream) {
  if (sample.context != context) {
    destroy_events(sample);
    if (!ok(driver().cuEventCreate(&sample.start, 0)) ||
        !ok(driver().cuEventCreate(&sample.end, 0))) {
      destroy_events(sample);
      return false;
    }
    sample.context = context;
  }
  return ok(driver().cuEventRecord(sample.start, stream));
}

}  // namespace

void Pacer::start(const ShareTerms& terms, ShareActivity& activity, const Path& gpu_folder,
                  const char* name) {
  terms_ = &terms;
  activity_ = &activity;
  gpu_folder_ = gpu_folder;
  std::strncpy(name_.data(), name, name_.size() - 1);
  means_.fill({kBatchTime});
}

// Estimates this share's part of the time between two events. The driver slices time among the busy
// processes, so `elapsed` includes the neighbours' slices too.
Nanos Pacer::without_neighbours(Nanos elapsed, const Neighbours& before) const {
  const Nanos span = neighbours_.seen_at - before.seen_at;
  const double max_busy = std::max(before.active, neighbours_.active);
  const auto theirs = static_cast<double>(neighbours_.busy_total - before.busy_total);
  const double busy =
      span > 0 ? std::clamp(theirs / static_cast<double>(span), 0.0, max_busy) : before.busy;
  // `busy` is the mean number of busy neighbours. Assume that it was rounded down for part of the
  // time, and rounded up for the rest.
  const int fewer = static_cast<int>(busy);
  const double part = ((1 + fewer - busy) / (1 + fewer)) + ((busy - fewer) / (2 + fewer));
  return static_cast<Nanos>(static_cast<double>(elapsed) * part);
}

// If the timed launch has finished, corrects its charge and updates the mean.
void Pacer::collect_sample(Sample& sample) {
  const cuda::Status status = driver().cuEventQuery(sample.end);
  if (status == cuda::Status::kNotReady) return;
  sample.state = State::kFree;
  queue_timeout_ = kSecond;
  float millis = 0;
  if (!ok(status) || !ok(driver().cuEventElapsedTime(&millis, sample.start, sample.end))) return;
  const Nanos time =
      without_neighbours(static_cast<Nanos>(millis * kMillisecond), sample.at_launch);
  charge(time - sample.charged, now());
  Mean& mean = means_[static_cast<std::size_t>(sample.work)];
  mean.samples = std::min(mean.samples + 1, 32);
  mean.time += (time - mean.time) / mean.samples;
}

void Pacer::charge(Nanos amount, Nanos time) {
  const std::atomic_ref shared(activity_->recent_use);
  for (std::uint64_t word = shared;;) {
    RecentUse use(word, time);
    use.add(amount);
    // Use beyond the share is forgiven while no neighbour wants the GPU.
    if (terms_->pacing == Pacing::kBorrow && neighbours_.active == 0) {
      use.forgive_beyond(terms_->milli);
    }
    if (shared.compare_exchange_weak(word, use.word())) return;
  }
}

// Tells the neighbours, through the share file, when the queued work should finish.
void Pacer::publish(Nanos time) {
  Nanos queued = 0;
  for (const Sample& sample : samples_) {
    queued += sample.state != State::kFree ? sample.batch_time : 0;
  }
  const Nanos until = time + std::min(queued * (1 + neighbours_.busy), kLongestQueue);
  const std::atomic_ref shared(activity_->busy_until);
  Nanos old = shared;
  const bool is_stale = old > time + kLongestQueue;
  // Write nothing if the share is idle and stays so, or if another of its processes has published a
  // later time.
  if (!is_stale && ((queued == 0 && old <= time) || (old > until && old != published_))) return;
  if (!shared.compare_exchange_strong(old, until)) return;
  std::atomic_ref(activity_->busy_total) += until - (is_stale ? time : std::max(old, time));
  published_ = until;
}

void Pacer::refresh(Nanos time) {
  if (time >= next_scan_) {
    neighbours_ = read_neighbours(gpu_folder_, name_);
    // Scanning takes about a fiftieth of the time, unless there are very many neighbours.
    next_scan_ = time + std::clamp(50 * (now() - time), kMillisecond, 20 * kMillisecond);
  }
  for (Sample& sample : samples_) {
    if (sample.state == State::kRunning) collect_sample(sample);
  }
  publish(time);
}

// Returns whether the share has used so much time that its next batch must wait.
bool Pacer::is_ahead(Nanos time, bool was_held) const {
  const bool is_strict = terms_->pacing == Pacing::kStrict;
  if (!is_strict && neighbours_.busy == 0) return false;
  // A request for memory alone gets a share of one thousandth, and by that weight would starve on a
  // half-idle GPU. So it waits only for neighbours that are below their own share.
  if (!is_strict && terms_->milli == 1 && neighbours_.lowest_level > 1) return false;
  const double level = RecentUse(std::atomic_ref(activity_->recent_use), time).level(terms_->milli);
  return level > 1 && (is_strict || level > neighbours_.lowest_level + (was_held ? 0 : kLead));
}

Pacer::Sample* Pacer::find_sample(State state) {
  auto* const sample = std::ranges::find(samples_, state, &Sample::state);
  return sample != samples_.end() ? sample : nullptr;
}

// Limits how far launches run ahead of the GPU, because queued work can no longer be delayed. The
// queued work may itself be waiting for the delayed launch, so the wait has a timeout, which is
// halved each time that it expires.
bool Pacer::has_too_much_queued(Nanos waited) {
  if (terms_->pacing == Pacing::kBorrow && neighbours_.active == 0) return false;
  if (find_sample(State::kFree) != nullptr) return false;
  if (waited < queue_timeout_) return true;
  queue_timeout_ /= 2;
  return false;
}

Pacer::Batch Pacer::begin_batch(Work work, cuda::Context context, cuda::Stream stream) {
  const Nanos each = std::max<Nanos>(means_[static_cast<std::size_t>(work)].time, 1);
  const auto usual =
      static_cast<std::uint32_t>(std::clamp<Nanos>(kBatchTime / each, 1, kMaxLaunchesPerBatch));
  // The batch has a random length. With a fixed length, a loop of that many kernels would always
  // have the same kernel timed.
  random_ = (random_ * 1664525) + 1013904223;
  Batch batch{static_cast<int>(1 + ((random_ >> 16) % ((2 * usual) - 1)))};
  const Nanos batch_time = each * batch.launches;
  const Nanos time = now();
  charge(batch_time, time);
  if (Sample* sample = find_sample(State::kFree);
      sample != nullptr && record_start(*sample, context, stream)) {
    *sample = {State::kBeingLaunched, work, context,    sample->start,
               sample->end,           each, batch_time, neighbours_};
    batch.sample = sample;
  } else if (Sample* running = find_sample(State::kRunning)) {
    running->batch_time += batch_time;
  }
  publish(time);
  return batch;
}

Pacer::Batch Pacer::await_batch(Work work, cuda::Context context, cuda::Stream stream) {
  const RelaxedCaptureMode relaxed;
  bool was_held = false;
  for (Nanos since = now(), time = since;; time = now()) {
    {
      const Locked locked(mutex_);
      refresh(time);
      was_held = is_ahead(time, was_held);
      if (was_held) since = time;
      if (!was_held && !has_too_much_queued(time - since)) {
        return begin_batch(work, context, stream);
      }
    }
    sleep_for(kPause);
  }
}

void Pacer::launched(const Batch& batch, cuda::Stream stream) {
  if (batch.sample == nullptr) return;
  const bool is_recorded = ok(driver().cuEventRecord(batch.sample->end, stream));
  const Locked locked(mutex_);
  batch.sample->state = is_recorded ? State::kRunning : State::kFree;
}

void Pacer::forget_context(cuda::Context context) {
  const Locked locked(mutex_);
  for (Sample& sample : samples_) {
    if (sample.context == context && sample.state != State::kBeingLaunched) destroy_events(sample);
  }
}

}  // namespace kerf::limit
