// Intercepts the calls that create and destroy CUDA arrays. The driver does not report an array's
// size, so the size is computed from the shape.

#include <algorithm>

#include "limiter/preload/charging.h"

namespace kerf::cuda {

using namespace limit;

namespace {

std::uint64_t bytes_per_element(const ArrayShape& shape) {
  const unsigned format = shape.format;
  // The plain integer and float formats give the size of one channel: 1, 2 or 4 bytes.
  if (format == 0x01 || format == 0x08) return shape.channels;
  if (format == 0x02 || format == 0x09 || format == 0x10) return std::uint64_t{2} * shape.channels;
  if (format == 0x03 || format == 0x0a || format == 0x20) return std::uint64_t{4} * shape.channels;
  const bool is_compressed = format >= 0x91 && format <= 0x9e;
  // The normalised, packed and video formats have at most 16 bits per channel.
  return is_compressed ? 1 : std::uint64_t{2} * std::max(shape.channels, 1U);
}

std::uint64_t bytes_of(ArrayShape shape, unsigned levels) {
  // Sparse and deferred arrays get their memory from cuMemCreate, which charges for it.
  if ((shape.flags & (kSparseArray | kDeferredArray)) != 0) return 0;
  const bool has_layers = (shape.flags & (kLayeredArray | kCubemapArray)) != 0;
  std::uint64_t total = 0;
  for (unsigned level = 0; level < std::clamp(levels, 1U, 64U); ++level) {
    std::uint64_t bytes = bytes_per_element(shape);
    for (const Size side : {shape.width, shape.height, shape.depth}) {
      bytes = saturating_product(bytes, std::max<Size>(side, 1));
    }
    total += std::min(bytes, UINT64_MAX - total);
    shape.width /= 2;
    shape.height /= 2;
    if (!has_layers) shape.depth /= 2;
  }
  return total;
}

}  // namespace

Status cuArrayCreate_v2(Array* array, const FlatArrayShape* shape) {
  const std::uint64_t bytes =
      shape != nullptr
          ? bytes_of({shape->width, shape->height, 0, shape->format, shape->channels, 0}, 1)
          : 0;
  return charge_and_allocate(Holdings::Kind::kArray, in_current_context(bytes), array,
                             [&] { return driver().cuArrayCreate_v2(array, shape); });
}

Status cuArray3DCreate_v2(Array* array, const ArrayShape* shape) {
  return charge_and_allocate(Holdings::Kind::kArray,
                             in_current_context(shape != nullptr ? bytes_of(*shape, 1) : 0), array,
                             [&] { return driver().cuArray3DCreate_v2(array, shape); });
}

Status cuMipmappedArrayCreate(Array* array, const ArrayShape* shape, unsigned levels) {
  return charge_and_allocate(
      Holdings::Kind::kArray, in_current_context(shape != nullptr ? bytes_of(*shape, levels) : 0),
      array, [&] { return driver().cuMipmappedArrayCreate(array, shape, levels); });
}

Status cuArrayDestroy(Array array) {
  return free_and_refund(Holdings::Kind::kArray, array,
                         [&] { return driver().cuArrayDestroy(array); });
}

Status cuMipmappedArrayDestroy(Array array) {
  return free_and_refund(Holdings::Kind::kArray, array,
                         [&] { return driver().cuMipmappedArrayDestroy(array); });
}

}  // namespace kerf::cuda
