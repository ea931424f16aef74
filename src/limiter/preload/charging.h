#pragma once

#include "limiter/preload/driver.h"
#include "limiter/preload/tenant.h"

// Helpers shared by the intercepted calls that allocate or free GPU memory.
namespace kerf::limit {

inline std::uint64_t key_of(std::uint64_t address) { return address; }

inline std::uint64_t saturating_product(std::uint64_t a, std::uint64_t b) {
  std::uint64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

// Describes an allocation on the current GPU that is freed when the current context is destroyed.
inline Holding in_current_context(std::uint64_t bytes) {
  Holding holding{Tenant::get().current_account(), bytes};
  if (holding.account != nullptr) driver().cuCtxGetCurrent(&holding.context);
  return holding;
}

// Charges for `holding`, calls allocate(), and records the handle that allocate() stores in
// `*result`. Returns kOutOfMemory without calling allocate() if the limit would be exceeded. A
// holding with no account is not limited.
template <typename Handle, typename Allocate>
cuda::Status charge_and_allocate(Holdings::Kind kind, const Holding& holding, Handle* result,
                                 Allocate allocate) {
  if (holding.account == nullptr || holding.bytes == 0 || result == nullptr) return allocate();
  Holdings& holdings = Tenant::get().holdings();
  if (!holdings.charge(holding)) return cuda::Status::kOutOfMemory;
  const cuda::Status status = allocate();
  if (ok(status)) {
    holdings.put(kind, key_of(*result), holding);
  } else {
    holdings.refund(holding);
  }
  return status;
}

// Calls free(), and refunds what was charged for `handle` if that succeeds.
template <typename Handle, typename Free>
cuda::Status free_and_refund(Holdings::Kind kind, Handle handle, Free free) {
  Holdings& holdings = Tenant::get().holdings();
  const auto holding = holdings.take(kind, key_of(handle));
  const cuda::Status status = free();
  if (!holding) return status;
  if (ok(status)) {
    holdings.refund(*holding);
  } else {
    holdings.put(kind, key_of(handle), *holding);
  }
  return status;
}

}  // namespace kerf::limit
