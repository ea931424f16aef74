#include <dlfcn.h>

#include "limiter/preload/lookup.h"
#include "limiter/preload/system.h"

// Replaces glibc's dlsym(), so that a program that looks up a driver function gets the interceptor.
//
// What RTLD_NEXT and RTLD_DEFAULT find depends on the caller's address. The last call must
// therefore compile to a jump, which is why this library is always optimised. Lookups with those
// two handles find the interceptors without help, because the library is preloaded.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved.
extern "C" [[gnu::visibility("default")]] void* dlsym(void* library, const char* symbol) noexcept {
  using namespace kerf::limit;
  if (library != RTLD_NEXT && library != RTLD_DEFAULT && is_intercepted(symbol)) {
    void* found = real_dlsym()(library, symbol);
    return found != nullptr ? interceptor_for(symbol, found) : nullptr;
  }
  return real_dlsym()(library, symbol);
}
