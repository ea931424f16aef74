#include "limiter/preload/holdings.h"

#include <algorithm>

#include "limiter/preload/driver.h"

namespace kerf::limit {
namespace {

std::uint64_t reserved_for(const Cache& cache) {
  const RelaxedCaptureMode relaxed;
  std::uint64_t bytes = 0;
  if (cache.kind == Cache::Kind::kPool) {
    driver().cuMemPoolGetAttribute(cache.pool, cuda::kPoolReservedMemory, &bytes);
  } else if (cache.kind == Cache::Kind::kGraphs) {
    driver().cuDeviceGetGraphMemAttribute(cache.device, cuda::kGraphReservedMemory, &bytes);
  }
  return bytes;
}

void trim(const Cache& cache) {
  const RelaxedCaptureMode relaxed;
  if (cache.kind == Cache::Kind::kPool) driver().cuMemPoolTrimTo(cache.pool, 0);
  if (cache.kind == Cache::Kind::kGraphs) driver().cuDeviceGraphMemTrim(cache.device);
}

}  // namespace

// Sets the cache's charge from what the driver reports. Growth is always charged; returns whether
// it fitted within the limit.
bool Holdings::sync_with_driver(Cache& cache) {
  const std::uint64_t before = cache.charged;
  cache.charged = std::max(cache.allocated, reserved_for(cache));
  if (cache.charged <= before) {
    cache.account->refund(before - cache.charged);
    return true;
  }
  if (cache.account->try_charge(cache.charged - before)) return true;
  cache.account->force_charge(cache.charged - before);
  return false;
}

bool Holdings::try_to_charge(const Holding& holding) {
  Cache* cache = holding.cache;
  if (cache == nullptr) return holding.account->try_charge(holding.bytes);
  const std::uint64_t spare = cache->charged - cache->allocated;
  if (holding.bytes > spare && !holding.account->try_charge(holding.bytes - spare)) return false;
  cache->allocated += holding.bytes;
  cache->charged = std::max(cache->charged, cache->allocated);
  return true;
}

bool Holdings::charge(const Holding& holding) {
  const Locked locked(mutex_);
  if (try_to_charge(holding)) return true;
  bool has_caches = false;
  for (Cache* cache = caches_; cache != nullptr; cache = cache->next) {
    if (cache->account != holding.account || cache->charged == cache->allocated) continue;
    trim(*cache);
    sync_with_driver(*cache);
    has_caches = true;
  }
  return has_caches && try_to_charge(holding);
}

void Holdings::release(const Holding& holding) {
  if (holding.cache == nullptr) {
    holding.account->refund(holding.bytes);
    return;
  }
  holding.cache->allocated -= holding.bytes;
  sync_with_driver(*holding.cache);
}

void Holdings::refund(const Holding& holding) {
  const Locked locked(mutex_);
  release(holding);
}

bool Holdings::sync_cache(Cache& cache) {
  const Locked locked(mutex_);
  return sync_with_driver(cache);
}

void Holdings::put(Kind kind, std::uint64_t key, const Holding& holding) {
  const Locked locked(mutex_);
  // If the key is still recorded, its memory was freed without an intercepted call, as by a graph.
  if (const auto old = table(kind).take(key)) release(*old);
  table(kind).put(key, holding).references = 1;
}

std::optional<Holding> Holdings::take(Kind kind, std::uint64_t key) {
  const Locked locked(mutex_);
  Holding* holding = table(kind).find(key);
  return holding != nullptr && --holding->references == 0 ? table(kind).take(key) : std::nullopt;
}

void Holdings::add_reference(cuda::Block block) {
  const Locked locked(mutex_);
  if (Holding* holding = table(Kind::kBlock).find(block)) ++holding->references;
}

void Holdings::refund_all_of(cuda::Context context) {
  const Locked locked(mutex_);
  for (Table<Holding>& one : tables_) {
    one.erase_if([context](const Holding& holding) {
      if (holding.context == context) release(holding);
      return holding.context == context;
    });
  }
}

void Holdings::add_mapping(cuda::Address address, std::uint64_t bytes, cuda::Block block) {
  add_reference(block);
  const Locked locked(mutex_);
  mappings_.take(address);
  mappings_.put(address, {address + bytes, block});
}

cuda::Status Holdings::unmap(cuda::Address address, std::uint64_t bytes) {
  const Locked locked(mutex_);
  const cuda::Status status = driver().cuMemUnmap(address, bytes);
  if (!ok(status)) return status;
  const auto drop_reference = [this](const Mapping& mapping) {
    Holding* block = table(Kind::kBlock).find(mapping.block);
    if (block != nullptr && --block->references == 0) {
      release(*table(Kind::kBlock).take(mapping.block));
    }
    return true;
  };
  // One call may cover several mappings. They are usually adjacent, which avoids the scan below.
  const cuda::Address end = address + bytes;
  while (const auto mapping = address < end ? mappings_.take(address) : std::nullopt) {
    drop_reference(*mapping);
    address = mapping->end;
  }
  if (address >= end) return status;
  mappings_.erase_if([&](const Mapping& one) {
    return one.end > address && one.end <= end && drop_reference(one);
  });
  return status;
}

Cache* Holdings::find_pool(cuda::Pool pool) {
  const Locked locked(mutex_);
  Cache* cache = caches_;
  while (cache != nullptr && (cache->kind != Cache::Kind::kPool || cache->pool != pool)) {
    cache = cache->next;
  }
  return cache;
}

Cache& Holdings::find_or_add_cache(const Cache& wanted) {
  const Locked locked(mutex_);
  Cache* spare = nullptr;
  for (Cache* cache = caches_; cache != nullptr; cache = cache->next) {
    if (cache->kind == wanted.kind && cache->pool == wanted.pool &&
        cache->device == wanted.device) {
      return *cache;
    }
    if (cache->kind == Cache::Kind::kDestroyedPool && cache->charged == 0) spare = cache;
  }
  if (spare == nullptr) {
    spare = make<Cache>();
    spare->next = caches_;
    caches_ = spare;
  }
  return *spare = {wanted.kind, wanted.pool, wanted.device, wanted.account, 0, 0, spare->next};
}

cuda::Status Holdings::destroy_pool(cuda::Pool pool) {
  Cache* cache = find_pool(pool);
  const Locked locked(mutex_);
  const cuda::Status status = driver().cuMemPoolDestroy(pool);
  if (!ok(status) || cache == nullptr) return status;
  cache->kind = Cache::Kind::kDestroyedPool;
  sync_with_driver(*cache);
  return status;
}

void Holdings::sync_caches() {
  const Locked locked(mutex_);
  for (Cache* cache = caches_; cache != nullptr; cache = cache->next) {
    if (cache->charged > 0) sync_with_driver(*cache);
  }
}

std::uint64_t Holdings::in_use(Account& account, bool has_context) {
  sync_caches();
  const Locked locked(mutex_);
  return has_context && !account.try_charge(0) ? account.terms().memory_bytes : account.in_use();
}

}  // namespace kerf::limit
