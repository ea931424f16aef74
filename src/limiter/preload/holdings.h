#pragma once

#include <cstdint>
#include <optional>

#include "limiter/abi/cuda_api.h"
#include "limiter/preload/account.h"
#include "limiter/preload/table.h"

namespace kerf::limit {

// Memory that the driver keeps for reuse: a pool, or what a GPU has for the process's graphs. It is
// charged by the larger of what is allocated from it and what the driver says that it has.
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

struct Holding {
  Account* account = nullptr;
  std::uint64_t bytes = 0;
  Cache* cache = nullptr;
  cuda::Context context = nullptr;  // If it ends with one.
  int references = 1;
};

// All the GPU memory that a process has been charged for. Any thread may call it.
class Holdings {
 public:
  enum class Kind : std::uint8_t { kAddress, kArray, kBlock, kGraph };

  // Before the driver is asked. If there is no room, it first has the driver empty the caches.
  bool charge(const Holding& holding);
  // After the driver has freed it, or has not given it.
  void refund(const Holding& holding);
  // After the driver has given what was charged. Returns false if its cache has grown by more than
  // there is room for.
  bool settle(Cache& cache);

  void put(Kind kind, std::uint64_t key, const Holding& holding);
  // Before the driver frees it, since another thread may then get the same key at once. Absent if
  // it is unknown, or has further references.
  std::optional<Holding> take(Kind kind, std::uint64_t key);
  void add_reference(cuda::Block block);
  void refund_all_of(cuda::Context context);

  void add_mapping(cuda::Address address, std::uint64_t bytes, cuda::Block block);
  // It calls the driver itself, so that no thread is heard of that has got the same block again.
  cuda::Status unmap(cuda::Address address, std::uint64_t bytes);

  Cache* find_pool(cuda::Pool pool);
  // The one that is like `wanted`, which is added if need be.
  Cache& cache_like(const Cache& wanted);
  // It calls the driver itself, so that no thread asks after the pool meanwhile.
  cuda::Status destroy_pool(cuda::Pool pool);
  // The driver may have given memory back.
  void settle_caches();

  // What is in use of an account. With `has_context`, this process's is charged first.
  std::uint64_t in_use(Account& account, bool has_context);

 private:
  struct Mapping {
    cuda::Address end = 0;
    cuda::Block block = 0;
  };

  Table<Holding>& table(Kind kind) { return tables_[static_cast<std::size_t>(kind)]; }
  static bool try_to_charge(const Holding& holding);
  static bool follow_driver(Cache& cache);
  static void release(const Holding& holding);

  Mutex mutex_;
  std::array<Table<Holding>, 4> tables_;
  Table<Mapping> mappings_;
  Cache* caches_ = nullptr;
};

}  // namespace kerf::limit
