#include "limit/system.h"

#include <atomic>
#include <cstdio>
#include <ctime>

#include <dlfcn.h>

// glibc 2.34 gave these new versions. Every glibc has the first ones.
#if defined(__aarch64__)
#define KERF_FIRST_GLIBC "GLIBC_2.17"
#else
#define KERF_FIRST_GLIBC "GLIBC_2.2.5"
#endif
#ifndef __SANITIZE_THREAD__
asm(".symver dlopen,dlopen@" KERF_FIRST_GLIBC);
asm(".symver dlvsym,dlvsym@" KERF_FIRST_GLIBC);
#endif

namespace kerf::limit {

Nanos now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (time.tv_sec * kSecond) + time.tv_nsec;
}

void nap(Nanos time) {
  const timespec span{time / kSecond, time % kSecond};
  nanosleep(&span, nullptr);
}

void complain(const char* problem, const char* subject) {
  std::fprintf(stderr, "libkerf-limit: %s: %s\n", problem, subject);
}

Path path_of(const char* folder, const char* name) {
  Path path{};
  if (std::snprintf(path.data(), path.size(), "%s/%s", folder, name) >= int{sizeof path}) return {};
  return path;
}

void* open_library(const char* name, bool load) {
  return dlopen(name, RTLD_LAZY | (load ? 0 : RTLD_NOLOAD));
}

Dlsym real_dlsym() {
  static constinit std::atomic<Dlsym> found = nullptr;
  if (found == nullptr) {
    found = reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", KERF_FIRST_GLIBC));
  }
  return found;
}

Mutex& fork_guard() {
  static constinit Mutex guard;
  return guard;
}

void* zeroed(std::size_t bytes) {
  void* memory = std::calloc(1, bytes);
  if (memory == nullptr) std::abort();
  return memory;
}

}  // namespace kerf::limit
