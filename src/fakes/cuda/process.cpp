#include "fakes/cuda/process.h"

#include <algorithm>
#include <cstdlib>
#include <sstream>

namespace kerf::fake_cuda {
namespace {

constexpr std::uint64_t kPoolStep = 2 << 20;

cuda::Uuid parse_uuid(std::string text) {
  std::erase(text, '-');
  text.resize(35, '0');
  cuda::Uuid uuid{};
  for (std::size_t i = 0; i < uuid.size(); ++i) {
    uuid[i] =
        static_cast<unsigned char>(std::strtoul(text.substr(3 + (2 * i), 2).c_str(), nullptr, 16));
  }
  return uuid;
}

Process* start_process() {
  // NOLINTBEGIN(concurrency-mt-unsafe)
  const char* folder = std::getenv("KERF_CUDA_DIR");
  const char* gpus = std::getenv("KERF_CUDA_GPUS");
  const char* visible = std::getenv("CUDA_VISIBLE_DEVICES");
  // NOLINTEND(concurrency-mt-unsafe)
  const std::string_view only = visible != nullptr ? visible : "";
  auto* process = new Process;
  std::istringstream list(folder != nullptr && gpus != nullptr ? gpus : "");
  std::string uuid;
  for (std::uint64_t mebibytes = 0; std::getline(list, uuid, '=') && list >> mebibytes;
       list.ignore()) {
    std::uint64_t context_mebibytes = 0;
    if (list.peek() == ':') list.ignore() >> context_mebibytes;
    if (only.starts_with("GPU-") && only.find(uuid) == std::string_view::npos) continue;
    const auto device = static_cast<cuda::Device>(process->gpus.size());
    auto card =
        std::make_unique<Card>(std::string(folder).append("/").append(uuid), mebibytes << 20);
    Gpu& gpu = process->gpus.emplace_back(Gpu{parse_uuid(uuid),
                                              std::move(card),
                                              {.device = device, .bytes = context_mebibytes << 20},
                                              {device},
                                              {device}});
    process->pools.push_back(&gpu.pool);
  }
  return process;
}

}  // namespace

Process& Process::get() {
  static Process* process = [] {
    pthread_atfork(nullptr, nullptr, [] { process = start_process(); });
    return start_process();
  }();
  return *process;
}

Thread& this_thread() {
  thread_local Thread thread;
  return thread;
}

std::uint64_t Process::unused_address() const {
  return (allocations.empty() ? 0 : allocations.rbegin()->first) + (1 << 21);
}

bool Process::grow(cuda::OpaquePool& pool, std::uint64_t bytes) {
  Card& card = *gpu(pool.device).card;
  if (bytes > card.total()) return false;
  const std::uint64_t wanted = (pool.used + bytes + kPoolStep - 1) / kPoolStep * kPoolStep;
  if (wanted > pool.reserved && !card.take(wanted - pool.reserved)) return false;
  pool.reserved = std::max(pool.reserved, wanted);
  pool.used += bytes;
  return true;
}

void Process::trim(cuda::OpaquePool& pool, std::uint64_t keep) {
  const std::uint64_t kept =
      std::min(pool.reserved, std::max(keep, (pool.used + kPoolStep - 1) / kPoolStep * kPoolStep));
  gpu(pool.device).card->give_back(pool.reserved - kept);
  pool.reserved = kept;
}

cuda::Status Process::allocate(const Allocation& allocation, std::uint64_t* address) {
  if (address == nullptr || !has(allocation.device)) return cuda::Status::kInvalidValue;
  const bool has_room = allocation.pool != nullptr
                            ? grow(*allocation.pool, allocation.bytes)
                            : gpu(allocation.device).card->take(allocation.bytes);
  if (!has_room) return cuda::Status::kOutOfMemory;
  allocations[*address = unused_address()] = allocation;
  return cuda::Status::kSuccess;
}

cuda::Status Process::release(std::uint64_t address) {
  const auto found = allocations.find(address);
  if (found == allocations.end()) return cuda::Status::kInvalidValue;
  Allocation& allocation = found->second;
  if (--allocation.references > 0) return cuda::Status::kSuccess;
  if (allocation.pool != nullptr) {
    allocation.pool->used -= allocation.bytes;
    if (std::ranges::count(pools, allocation.pool) == 0) trim(*allocation.pool, 0);
  } else {
    gpu(allocation.device).card->give_back(allocation.bytes);
  }
  allocations.erase(found);
  return cuda::Status::kSuccess;
}

}  // namespace kerf::fake_cuda
