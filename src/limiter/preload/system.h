#pragma once

#include <array>
#include <cstdint>
#include <cstdlib>
#include <new>

#include <pthread.h>

// The little that the library needs of the system. It is loaded into every process of a container,
// so it has no C++ runtime, and opens nothing before the process first calls CUDA or NVML.
namespace kerf::limit {

using Nanos = std::int64_t;
using Path = std::array<char, 4096>;

inline constexpr Nanos kMillisecond = 1'000'000;
inline constexpr Nanos kSecond = 1000 * kMillisecond;

Nanos now();
void nap(Nanos time);
void complain(const char* problem, const char* subject);
Path path_of(const char* folder, const char* name);

// Null unless it is loaded already, or `load` is set.
void* open_library(const char* name, bool load);
using Dlsym = void* (*)(void*, const char*);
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

// fork() waits for whoever holds it.
Mutex& fork_guard();

// Ends the process if there is no memory, as `new` would.
void* zeroed(std::size_t bytes);

template <typename T>
T* make() {
  return new (zeroed(sizeof(T))) T;
}

}  // namespace kerf::limit
