#include "limiter/preload/system.h"

#include <atomic>
#include <cstdio>
#include <ctime>

#include <dlfcn.h>

// The symbol version of dlsym() that every glibc has.
#if defined(__aarch64__)
#define KERF_FIRST_GLIBC "GLIBC_2.17"
#else
#define KERF_FIRST_GLIBC "GLIBC_2.2.5"
#endif

// Before glibc 2.34, dlopen() and dlvsym() are in libdl.so.2, which newer images need not have.
// This library therefore does not link libdl, and the two are null in a program that runs on an
// older glibc and does not link it either. The references must be unversioned, or the loader would
// insist on finding them in libc.so.6.
#pragma weak dlopen
#pragma weak dlvsym
#ifndef __SANITIZE_THREAD__
asm(".symver dlopen,dlopen@");
asm(".symver dlvsym,dlvsym@");
#endif

namespace kerf::limit {

// Before 2.34, libc.so.6 has these private functions, which it uses to load modules such as those
// of NSS.
[[gnu::weak]] void* libc_dlopen(const char* name, int mode) asm("__libc_dlopen_mode");
[[gnu::weak]] void* libc_dlsym(void* library, const char* symbol) asm("__libc_dlsym");

namespace {

// A program that does not link libdl.so.2 can still call dlsym(), from a module that glibc loads.
template <typename Function>
Function load_from_libdl(const char* symbol) {
  void* library = libc_dlopen != nullptr ? libc_dlopen("libdl.so.2", RTLD_LAZY) : nullptr;
  void* function = library != nullptr ? libc_dlsym(library, symbol) : nullptr;
  if (function == nullptr) {
    print_warning("cannot find this function in libdl.so.2", symbol);
    std::abort();
  }
  return reinterpret_cast<Function>(function);
}

}  // namespace

Nanos now() {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  return (time.tv_sec * kSecond) + time.tv_nsec;
}

void sleep_for(Nanos time) {
  const timespec span{time / kSecond, time % kSecond};
  nanosleep(&span, nullptr);
}

void print_warning(const char* problem, const char* subject) {
  std::fprintf(stderr, "libkerf-limit: %s: %s\n", problem, subject);
}

Path path_of(const char* folder, const char* name) {
  Path path{};
  if (std::snprintf(path.data(), path.size(), "%s/%s", folder, name) >= int{sizeof path}) return {};
  return path;
}

void* open_library(const char* name, bool load) {
  const auto open = dlopen != nullptr ? dlopen : load_from_libdl<decltype(&dlopen)>("dlopen");
  return open(name, RTLD_LAZY | (load ? 0 : RTLD_NOLOAD));
}

Dlsym real_dlsym() {
  static constinit std::atomic<Dlsym> found = nullptr;
  if (found == nullptr) {
    found = dlvsym != nullptr
                ? reinterpret_cast<Dlsym>(dlvsym(RTLD_NEXT, "dlsym", KERF_FIRST_GLIBC))
                : load_from_libdl<Dlsym>("dlsym");
  }
  return found;
}

Mutex& fork_guard() {
  static constinit Mutex guard;
  return guard;
}

void* allocate_zeroed(std::size_t bytes) {
  void* memory = std::calloc(1, bytes);
  if (memory == nullptr) std::abort();
  return memory;
}

}  // namespace kerf::limit
