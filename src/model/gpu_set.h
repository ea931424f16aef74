#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

namespace kerf {

// Some of one node's GPUs, by their positions in its list. Iterates in ascending order.
class GpuSet {
 public:
  class Iterator {
   public:
    explicit Iterator(std::uint64_t bits) : bits_(bits) {}
    std::size_t operator*() const { return static_cast<std::size_t>(std::countr_zero(bits_)); }
    void operator++() { bits_ &= bits_ - 1; }
    bool operator==(const Iterator&) const = default;

   private:
    std::uint64_t bits_;
  };

  GpuSet() = default;
  GpuSet(std::initializer_list<std::size_t> positions) {
    for (const std::size_t position : positions) insert(position);
  }

  void insert(std::size_t position) { bits_ |= std::uint64_t{1} << position; }
  bool contains(std::size_t position) const { return ((bits_ >> position) & 1) != 0; }
  bool includes(GpuSet other) const { return (other.bits_ & ~bits_) == 0; }
  bool overlaps(GpuSet other) const { return (other.bits_ & bits_) != 0; }
  int size() const { return std::popcount(bits_); }
  bool empty() const { return bits_ == 0; }

  Iterator begin() const { return Iterator(bits_); }
  static Iterator end() { return Iterator(0); }

  bool operator==(const GpuSet&) const = default;

 private:
  std::uint64_t bits_ = 0;
};

}  // namespace kerf
