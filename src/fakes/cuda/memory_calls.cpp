// The fake driver's calls that allocate memory. The addresses that they return are not backed by
// memory.

#include <algorithm>

#include "fakes/cuda/process.h"

namespace kerf::cuda {

using namespace fake_cuda;

Status cuMemGetInfo_v2(Size* free, Size* total) {
  return locked([&](Process& process, Device device) {
    Card& card = *process.gpu(device).card;
    set_output(free, card.total() - card.used());
    return set_output(total, card.total());
  });
}

Status cuMemAlloc_v2(Address* address, Size bytes) {
  if (bytes == 0) return Status::kInvalidValue;
  return locked([&](Process& process, Device device) {
    return process.allocate({device, bytes, nullptr, 1, true}, address);
  });
}

Status cuMemAllocManaged(Address* address, Size bytes, unsigned /*flags*/) {
  return cuMemAlloc_v2(address, bytes);
}

Status cuMemAllocPitch_v2(Address* address, Size* pitch, Size width, Size height,
                          unsigned /*element*/) {
  *pitch = (width + 1023) / 1024 * 1024;
  return cuMemAlloc_v2(address, *pitch * height);
}

Status cuMemFree_v2(Address address) {
  return locked([&](Process& process) { return process.release(address); });
}

// Only the 32-bit float format is supported.
Status cuMipmappedArrayCreate(Array* array, const ArrayShape* shape, unsigned levels) {
  if (shape->format != 0x20) return Status::kNotSupported;
  Size bytes = 0;
  for (unsigned level = 0; level < levels; ++level) {
    const auto side = [level](Size full) { return std::max<Size>(full >> level, 1); };
    bytes += side(shape->width) * side(shape->height) * side(shape->depth) * shape->channels * 4;
  }
  return cuMemAlloc_v2(reinterpret_cast<Address*>(array), bytes);
}

Status cuArray3DCreate_v2(Array* array, const ArrayShape* shape) {
  return cuMipmappedArrayCreate(array, shape, 1);
}

Status cuArrayCreate_v2(Array* array, const FlatArrayShape* shape) {
  const ArrayShape deep{shape->width, shape->height, 0, shape->format, shape->channels, 0};
  return cuArray3DCreate_v2(array, &deep);
}

Status cuArrayDestroy(Array array) { return cuMemFree_v2(reinterpret_cast<Address>(array)); }
Status cuMipmappedArrayDestroy(Array array) { return cuArrayDestroy(array); }

// As with a real driver, the 32-bit calls fail in a modern context.
Status cuMemAlloc(unsigned* /*address*/, unsigned /*bytes*/) { return Status::kInvalidContext; }
Status cuMemAllocPitch(unsigned* address, unsigned* /*pitch*/, unsigned width, unsigned /*height*/,
                       unsigned /*element*/) {
  return cuMemAlloc(address, width);
}
Status cuArrayCreate(Array* /*array*/, const void* /*shape*/) { return Status::kInvalidContext; }
Status cuArray3DCreate(Array* array, const void* shape) { return cuArrayCreate(array, shape); }

Status cuMemCreate(Block* block, Size bytes, const BlockProperties* properties,
                   std::uint64_t /*flags*/) {
  const Location& place = properties->location;
  return locked([&](Process& process) {
    return process.allocate({place.id, place.type == kOnDevice ? bytes : 0}, block);
  });
}

Status cuMemRelease(Block block) { return cuMemFree_v2(block); }

Status cuMemMap(Address address, Size /*bytes*/, Size /*offset*/, Block block,
                std::uint64_t /*flags*/) {
  return locked([&](Process& process) {
    if (!process.allocations.contains(block) || !process.mappings.emplace(address, block).second) {
      return Status::kInvalidValue;
    }
    ++process.allocations[block].references;
    return Status::kSuccess;
  });
}

Status cuMemUnmap(Address address, Size bytes) {
  return locked([&](Process& process) {
    const auto is_gone = [&](const auto& one) {
      return one.first - address < bytes && process.release(one.second) == Status::kSuccess;
    };
    return std::erase_if(process.mappings, is_gone) > 0 ? Status::kSuccess : Status::kInvalidValue;
  });
}

Status cuMemRetainAllocationHandle(Block* block, void* address) {
  return locked([&](Process& process) {
    const auto mapping = process.mappings.find(reinterpret_cast<Address>(address));
    if (mapping == process.mappings.end()) return Status::kInvalidValue;
    ++process.allocations[mapping->second].references;
    return set_output(block, mapping->second);
  });
}

Status cuMemPoolCreate(Pool* pool, const PoolProperties* properties) {
  return locked([&](Process& process) {
    return set_output(pool, process.pools.emplace_back(new OpaquePool{properties->location.id}));
  });
}

// The pool object is never deleted, since allocations from it may outlive it.
Status cuMemPoolDestroy(Pool pool) {
  return locked([&](Process& process) {
    return std::erase(process.pools, pool) > 0 ? cuMemPoolTrimTo(pool, 0) : Status::kInvalidValue;
  });
}

Status cuMemPoolTrimTo(Pool pool, Size bytes) {
  return locked([&](Process& process) {
    process.trim(*pool, bytes);
    return Status::kSuccess;
  });
}

Status cuMemPoolGetAttribute(Pool pool, int attribute, void* value) {
  if (attribute != kPoolReservedMemory) return Status::kNotSupported;
  return locked([&](Process& /*process*/) {
    return set_output(static_cast<std::uint64_t*>(value), pool->reserved);
  });
}

Status cuMemPoolSetAttribute(Pool pool, int attribute, void* value) {
  if (attribute != kPoolReleaseThreshold) return Status::kNotSupported;
  return locked([&](Process& /*process*/) {
    return set_output(&pool->threshold, *static_cast<std::uint64_t*>(value));
  });
}

Status cuMemAllocFromPoolAsync(Address* address, Size bytes, Pool pool, Stream stream) {
  return locked([&](Process& process) {
    if (!process.is_capturing(stream)) {
      return process.allocate({pool->device, bytes, pool}, address);
    }
    AllocationNode node{.pool = {kPinned, 0, {kOnDevice, pool->device}}, .bytes = bytes};
    cuGraphAddMemAllocNode(nullptr, process.capture.graph, nullptr, 0, &node);
    return set_output(address, node.address);
  });
}

Status cuMemAllocAsync(Address* address, Size bytes, Stream stream) {
  return locked([&](Process& process, Device device) {
    return cuMemAllocFromPoolAsync(address, bytes, &process.gpu(device).pool, stream);
  });
}

Status cuMemFreeAsync(Address address, Stream stream) {
  return locked([&](Process& process) {
    return process.is_capturing(stream)
               ? cuGraphAddMemFreeNode(nullptr, process.capture.graph, nullptr, 0, address)
               : process.release(address);
  });
}

Status cuMemAllocAsync_ptsz(Address* address, Size bytes, Stream stream) {
  return cuMemAllocAsync(address, bytes, stream);
}
Status cuMemFreeAsync_ptsz(Address address, Stream stream) {
  return cuMemFreeAsync(address, stream);
}
Status cuMemAllocFromPoolAsync_ptsz(Address* address, Size bytes, Pool pool, Stream stream) {
  return cuMemAllocFromPoolAsync(address, bytes, pool, stream);
}

}  // namespace kerf::cuda
