#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <new>

#include <pthread.h>

// The library's access to the operating system. The library is loaded into every process of a
// container, so it uses no C++ runtime, and opens nothing until the process first calls CUDA or
// NVML.
namespace kerf::limit {

using Nanos = std::int64_t;
using Path = std::array<char, 4096>;

inline constexpr Nanos kMillisecond = 1'000'000;
inline constexpr Nanos kSecond = 1000 * kMillisecond;

// Reads the monotonic clock.
Nanos now();
void sleep_for(Nanos time);
// Writes "libkerf-limit: PROBLEM: SUBJECT" to standard error.
void print_warning(const char* problem, const char* subject);
// Returns "FOLDER/NAME", or an empty path if that is too long.
Path path_of(const char* folder, const char* name);

// Returns the handle of a shared library, or null. Unless `load` is set, only a library that is
// already loaded is found.
void* open_library(const char* name, bool load);
using Dlsym = void* (*)(void*, const char*);
// Returns glibc's dlsym(), which this library hides with its own.
Dlsym real_dlsym();

class Mutex {
 public:
  void lock() { pthread_mutex_lock(&mutex_); }
  void unlock() { pthread_mutex_unlock(&mutex_); }

 private:
  pthread_mutex_t mutex_ = PTHREAD_MUTEX_INITIALIZER;
};

class Locked {
 public:
  explicit Locked(Mutex& mutex) : mutex_(&mutex) { mutex.lock(); }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
  ~Locked() { mutex_->unlock(); }

 private:
  Mutex* mutex_;
};

// Returns a mutex that fork() takes, so that no thread forks while it is held.
Mutex& fork_guard();

// Allocates zeroed memory, to be released with std::free(). Aborts if there is none.
void* allocate_zeroed(std::size_t bytes);

// Replaces `new T`, which needs the C++ runtime.
template <typename T>
T* make() {
  return new (allocate_zeroed(sizeof(T))) T;
}

}  // namespace kerf::limit
