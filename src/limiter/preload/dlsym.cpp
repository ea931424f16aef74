#include <dlfcn.h>

#include "limiter/preload/lookup.h"
#include "limiter/preload/system.h"

// What RTLD_NEXT and RTLD_DEFAULT find depends on who calls. So the last call must be a jump, which
// is why the library is always optimised. Those two find its own functions by themselves.
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): glibc's are reserved.
extern "C" [[gnu::visibility("default")]] void* dlsym(void* library, const char* symbol) noexcept {
  using namespace kerf::limit;
  if (library != RTLD_NEXT && library != RTLD_DEFAULT && is_caught(symbol)) {
    void* found = real_dlsym()(library, symbol);
    return found != nullptr ? in_place_of(symbol, found) : nullptr;
  }
  return real_dlsym()(library, symbol);
}
