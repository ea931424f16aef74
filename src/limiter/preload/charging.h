#pragma once

#include "limiter/preload/driver.h"
#include "limiter/preload/tenant.h"

// The frame that the calls which allocate and free have in common.
namespace kerf::limit {

inline std::uint64_t key_of(std::uint64_t address) { return address; }

inline std::uint64_t saturating_product(std::uint64_t a, std::uint64_t b) {
  std::uint64_t product = 0;
  return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

// For memory that lasts no longer than the current context.
inline Holding in_current_context(std::uint64_t bytes) {
  Holding holding{Tenant::get().current_account(), bytes};
  if (holding.account != nullptr) driver().cuCtxGetCurrent(&holding.context);
  return holding;
}

// Calls allocate(), which sets `*result`, if there is room. With no account there always is.
template <typename Handle, typename Allocate>
cuda::Status charged(Holdings::Kind kind, const Holding& holding, Handle* result,
                     Allocate allocate) {
  if (holding.account == nullptr || holding.bytes == 0 || result == nullptr) return allocate();
  Holdings& holdings = Tenant::get().holdings();
  if (!holdings.charge(holding)) return cuda::Status::kOutOfMemory;
  const cuda::Status status = allocate();
  ok(status) ? holdings.put(kind, key_of(*result), holding) : holdings.refund(holding);
  return status;
}

template <typename Handle, typename Free>
cuda::Status refunded(Holdings::Kind kind, Handle handle, Free free) {
  Holdings& holdings = Tenant::get().holdings();
  const auto holding = holdings.take(kind, key_of(handle));
  const cuda::Status status = free();
  if (holding) {
    ok(status) ? holdings.refund(*holding) : holdings.put(kind, key_of(handle), *holding);
  }
  return status;
}

}  // namespace kerf::limit
