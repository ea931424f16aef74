// Intercepts the calls for stream-ordered memory pools, and the calls after which a pool may have
// shrunk.

#include "limiter/preload/charging.h"

namespace kerf::cuda {

using namespace limit;

namespace {

// Returns null if the pool is not on a GPU whose memory is limited.
Cache* cache_of(Pool pool) {
  Tenant& tenant = Tenant::get();
  if (Cache* known = tenant.holdings().find_pool(pool)) return known;
  Pool usual = nullptr;
  for (Device device = 0; device < Tenant::kMaxDevices; ++device) {
    Account* account = tenant.account_of(device);
    if (account != nullptr && ok(driver().cuDeviceGetDefaultMemPool(&usual, device)) &&
        usual == pool) {
      return &tenant.holdings().find_or_add_cache({Cache::Kind::kPool, pool, device, account});
    }
  }
  return nullptr;
}

Pool pool_of(Stream stream) {
  Device device = 0;
  // Only newer drivers can report a stream's device.
  if (!ok(driver().cuStreamGetDevice(stream, &device))) driver().cuCtxGetDevice(&device);
  Pool pool = nullptr;
  if (Tenant::get().account_of(device) != nullptr) driver().cuDeviceGetMemPool(&pool, device);
  return pool;
}

// Charges for an allocation from `pool`, or from the stream's pool if `pool` is null.
template <typename Allocate>
Status from_pool(Address* address, Size bytes, Pool pool, Stream stream, Allocate allocate) {
  // A captured allocation is charged when its graph is instantiated.
  if (is_capturing(stream)) return allocate();
  if (pool == nullptr) pool = pool_of(stream);
  Cache* cache = pool != nullptr ? cache_of(pool) : nullptr;
  if (cache == nullptr) return allocate();
  const Status status = charge_and_allocate(Holdings::Kind::kAddress,
                                            {cache->account, bytes, cache}, address, allocate);
  if (!ok(status) || bytes == 0 || Tenant::get().holdings().sync_cache(*cache)) return status;
  // The pool has grown beyond the limit. A pool grows in large steps, and also when its free memory
  // is fragmented.
  cuMemFreeAsync(*address, stream);
  return Status::kOutOfMemory;
}

Status then_sync_caches(Status status) {
  Tenant::get().holdings().sync_caches();
  return status;
}

}  // namespace

Status cuMemAllocAsync(Address* address, Size bytes, Stream stream) {
  return from_pool(address, bytes, nullptr, stream,
                   [&] { return driver().cuMemAllocAsync(address, bytes, stream); });
}

Status cuMemAllocAsync_ptsz(Address* address, Size bytes, Stream stream) {
  return from_pool(address, bytes, nullptr, per_thread(stream),
                   [&] { return driver().cuMemAllocAsync_ptsz(address, bytes, stream); });
}

Status cuMemAllocFromPoolAsync(Address* address, Size bytes, Pool pool, Stream stream) {
  return from_pool(address, bytes, pool, stream,
                   [&] { return driver().cuMemAllocFromPoolAsync(address, bytes, pool, stream); });
}

Status cuMemAllocFromPoolAsync_ptsz(Address* address, Size bytes, Pool pool, Stream stream) {
  return from_pool(address, bytes, pool, per_thread(stream), [&] {
    return driver().cuMemAllocFromPoolAsync_ptsz(address, bytes, pool, stream);
  });
}

Status cuMemFreeAsync(Address address, Stream stream) {
  return free_and_refund(Holdings::Kind::kAddress, address,
                         [&] { return driver().cuMemFreeAsync(address, stream); });
}

Status cuMemFreeAsync_ptsz(Address address, Stream stream) {
  return free_and_refund(Holdings::Kind::kAddress, address,
                         [&] { return driver().cuMemFreeAsync_ptsz(address, stream); });
}

Status cuMemPoolCreate(Pool* pool, const PoolProperties* properties) {
  const Status status = driver().cuMemPoolCreate(pool, properties);
  if (!ok(status)) return status;
  // A pool of managed memory need not name a device, and is then charged to the current one.
  Device device = properties->location.id;
  if (properties->type != kPinned && properties->location.type != kOnDevice) {
    driver().cuCtxGetDevice(&device);
  } else if (properties->location.type != kOnDevice) {
    return status;
  }
  if (Account* account = Tenant::get().account_of(device)) {
    Tenant::get().holdings().find_or_add_cache({Cache::Kind::kPool, *pool, device, account});
  }
  return status;
}

Status cuMemPoolDestroy(Pool pool) { return Tenant::get().holdings().destroy_pool(pool); }

Status cuMemPoolTrimTo(Pool pool, Size bytes) {
  return then_sync_caches(driver().cuMemPoolTrimTo(pool, bytes));
}
Status cuDeviceGraphMemTrim(Device device) {
  return then_sync_caches(driver().cuDeviceGraphMemTrim(device));
}
Status cuCtxSynchronize() { return then_sync_caches(driver().cuCtxSynchronize()); }
Status cuCtxSynchronize_v2(Context context) {
  return then_sync_caches(driver().cuCtxSynchronize_v2(context));
}
Status cuEventSynchronize(Event event) {
  return then_sync_caches(driver().cuEventSynchronize(event));
}
Status cuStreamSynchronize(Stream stream) {
  return then_sync_caches(driver().cuStreamSynchronize(stream));
}
Status cuStreamSynchronize_ptsz(Stream stream) {
  return then_sync_caches(driver().cuStreamSynchronize_ptsz(stream));
}

}  // namespace kerf::cuda
