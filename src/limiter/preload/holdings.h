#pragma once

#include <cstdint>
#include <optional>

#include "limiter/abi/cuda_api.h"
#include "limiter/preload/account.h"
#include "limiter/preload/table.h"

namespace kerf::limit {

// Memory that the driver keeps for reuse: a memory pool, or the memory that one GPU reserves for
// the process's graphs. A cache is charged the larger of what is allocated from it and what the
// driver reports as reserved.
struct Cache {
  enum class Kind : std::uint8_t { kPool, kDestroyedPool, kGraphs };

  Kind kind = Kind::kPool;
  cuda::Pool pool = nullptr;
  cuda::Device device = 0;
  Account* account = nullptr;
  std::uint64_t allocated = 0;
  std::uint64_t charged = 0;
  Cache* next = nullptr;
};

// One allocation of GPU memory, and where it is charged.
struct Holding {
  Account* account = nullptr;  // Null if the GPU's memory is not limited.
  std::uint64_t bytes = 0;
  Cache* cache = nullptr;           // The cache that the memory comes from, if any.
  cuda::Context context = nullptr;  // The context that frees the memory when it ends, if any.
  int references = 1;               // For a block of virtual memory, its handles plus its mappings.
};

// Tracks all the GPU memory that this process has been charged for, so that each free refunds the
// right amount. This class is thread-safe.
//
// An allocation calls charge(), then the driver, and then put(), or refund() if the driver failed.
// A free calls take(), then the driver, and then refund(), or put() if the driver failed.
class Holdings {
 public:
  enum class Kind : std::uint8_t { kAddress, kArray, kBlock, kGraph };

  // Charges for memory that is about to be allocated, and returns whether it fits within the limit.
  // Before refusing, it makes the driver trim the account's caches and tries again.
  bool charge(const Holding& holding);
  // Refunds memory that the driver has freed or has failed to allocate.
  void refund(const Holding& holding);
  // Updates a cache's charge after an allocation from it. Returns false if the cache has grown
  // beyond the limit.
  bool sync_cache(Cache& cache);

  // Records a holding under the address or handle that the driver returned.
  void put(Kind kind, std::uint64_t key, const Holding& holding);
  // Drops one reference to a holding, and removes and returns the holding if that was the last.
  // Call this before the driver frees the memory, because another thread may then get the same key
  // at once.
  std::optional<Holding> take(Kind kind, std::uint64_t key);
  void add_reference(cuda::Block block);
  // Refunds and forgets every holding that ended with `context`.
  void refund_all_of(cuda::Context context);

  // Records a mapping of virtual memory, which keeps `block` alive.
  void add_mapping(cuda::Address address, std::uint64_t bytes, cuda::Block block);
  // Calls cuMemUnmap, and refunds the blocks that lose their last reference. The driver is called
  // under the lock, so that no other thread can record a reused block handle in between.
  cuda::Status unmap(cuda::Address address, std::uint64_t bytes);

  // Returns null if the pool is not tracked.
  Cache* find_pool(cuda::Pool pool);
  // Returns the cache with the kind, pool and device of `wanted`, adding it if there is none.
  Cache& find_or_add_cache(const Cache& wanted);
  // Calls cuMemPoolDestroy. The driver is called under the lock, so that no other thread queries
  // the pool meanwhile.
  cuda::Status destroy_pool(cuda::Pool pool);
  // Updates the charge of every cache, after a call in which the driver may have released memory.
  void sync_caches();

  // Returns the bytes in use in `account`. If `has_context` is set, this process's context is
  // charged first, and the account counts as full if the context does not fit.
  std::uint64_t in_use(Account& account, bool has_context);

 private:
  struct Mapping {
    cuda::Address end = 0;
    cuda::Block block = 0;
  };

  Table<Holding>& table(Kind kind) { return tables_[static_cast<std::size_t>(kind)]; }
  static bool try_to_charge(const Holding& holding);
  static bool sync_with_driver(Cache& cache);
  static void release(const Holding& holding);

  Mutex mutex_;
  std::array<Table<Holding>, 4> tables_;
  Table<Mapping> mappings_;
  Cache* caches_ = nullptr;
};

}  // namespace kerf::limit
