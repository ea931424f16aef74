// Intercepts the calls for plain, pitched, managed and virtual memory, and the calls that report
// how much memory a GPU has.

#include <algorithm>

#include "limiter/preload/charging.h"

namespace kerf::cuda {

using namespace limit;

namespace {

// The 32-bit calls from before CUDA 3.2 are not accounted for, so they are refused on a limited
// GPU.
template <typename... Arguments>
Status unless_limited(Status (*real)(Arguments...), Arguments... arguments) {
  return Tenant::get().current_account() != nullptr ? Status::kNotSupported : real(arguments...);
}

}  // namespace

Status cuDeviceTotalMem_v2(Size* bytes, Device device) {
  const Status status = driver().cuDeviceTotalMem_v2(bytes, device);
  if (const Account* account = ok(status) ? Tenant::get().account_of(device) : nullptr) {
    *bytes = std::min(*bytes, account->terms().memory_bytes);
  }
  return status;
}

Status cuMemGetInfo_v2(Size* free, Size* total) {
  const Status status = driver().cuMemGetInfo_v2(free, total);
  Account* account = ok(status) ? Tenant::get().current_account() : nullptr;
  if (account == nullptr) return status;
  const std::uint64_t limit = account->terms().memory_bytes;
  if (free != nullptr) {
    *free = std::min(*free, limit - Tenant::get().holdings().in_use(*account, true));
  }
  if (total != nullptr) *total = std::min(*total, limit);
  return status;
}

Status cuMemAlloc_v2(Address* address, Size bytes) {
  return charge_and_allocate(Holdings::Kind::kAddress, in_current_context(bytes), address,
                             [&] { return driver().cuMemAlloc_v2(address, bytes); });
}

Status cuMemAllocManaged(Address* address, Size bytes, unsigned flags) {
  return charge_and_allocate(Holdings::Kind::kAddress, in_current_context(bytes), address,
                             [&] { return driver().cuMemAllocManaged(address, bytes, flags); });
}

Status cuMemAllocPitch_v2(Address* address, Size* pitch, Size width, Size height,
                          unsigned element) {
  // The driver chooses the pitch, so charge for a guess and correct the charge afterwards.
  constexpr Size kUsualPitch = 512;
  const Size guess =
      saturating_product((width / kUsualPitch) + (width % kUsualPitch != 0 ? 1 : 0), kUsualPitch);
  Holding holding = in_current_context(saturating_product(guess, height));
  const Status status = charge_and_allocate(Holdings::Kind::kAddress, holding, address, [&] {
    return driver().cuMemAllocPitch_v2(address, pitch, width, height, element);
  });
  if (!ok(status) || holding.account == nullptr || *pitch == guess) return status;
  Holdings& holdings = Tenant::get().holdings();
  holding.bytes = *pitch * height;
  if (const auto guessed = holdings.take(Holdings::Kind::kAddress, *address)) {
    holdings.refund(*guessed);
  }
  const Status again = charge_and_allocate(Holdings::Kind::kAddress, holding, address,
                                           [] { return Status::kSuccess; });
  if (!ok(again)) driver().cuMemFree_v2(*address);
  return again;
}

Status cuMemFree_v2(Address address) {
  return free_and_refund(Holdings::Kind::kAddress, address,
                         [&] { return driver().cuMemFree_v2(address); });
}

Status cuMemAlloc(unsigned* address, unsigned bytes) {
  return unless_limited(driver().cuMemAlloc, address, bytes);
}

Status cuMemAllocPitch(unsigned* address, unsigned* pitch, unsigned width, unsigned height,
                       unsigned element) {
  return unless_limited(driver().cuMemAllocPitch, address, pitch, width, height, element);
}

Status cuArrayCreate(Array* array, const void* shape) {
  return unless_limited(driver().cuArrayCreate, array, shape);
}

Status cuArray3DCreate(Array* array, const void* shape) {
  return unless_limited(driver().cuArray3DCreate, array, shape);
}

// A block stays charged until every handle to it is released and every mapping of it is gone.
Status cuMemCreate(Block* block, Size bytes, const BlockProperties* properties,
                   std::uint64_t flags) {
  const bool is_on_a_gpu = properties != nullptr && properties->location.type == kOnDevice;
  const Holding holding{is_on_a_gpu ? Tenant::get().account_of(properties->location.id) : nullptr,
                        bytes};
  return charge_and_allocate(Holdings::Kind::kBlock, holding, block,
                             [&] { return driver().cuMemCreate(block, bytes, properties, flags); });
}

Status cuMemRelease(Block block) {
  return free_and_refund(Holdings::Kind::kBlock, block,
                         [&] { return driver().cuMemRelease(block); });
}

Status cuMemRetainAllocationHandle(Block* block, void* address) {
  const Status status = driver().cuMemRetainAllocationHandle(block, address);
  if (ok(status)) Tenant::get().holdings().add_reference(*block);
  return status;
}

Status cuMemMap(Address address, Size bytes, Size offset, Block block, std::uint64_t flags) {
  const Status status = driver().cuMemMap(address, bytes, offset, block, flags);
  if (ok(status)) Tenant::get().holdings().add_mapping(address, bytes, block);
  return status;
}

Status cuMemUnmap(Address address, Size bytes) {
  return Tenant::get().holdings().unmap(address, bytes);
}

}  // namespace kerf::cuda
