#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>

#include "model/limits.h"

namespace kerf {

// A set of one node's GPUs, by their positions in Node::gpus. It iterates in ascending order.
class GpuSet {
  static constexpr std::size_t kWordBits = 64;
  static constexpr std::size_t kWords = kMaxDevicesPerNode / kWordBits;
  using Words = std::array<std::uint64_t, kWords>;

 public:
  // An iterator is valid while its set exists and does not change.
  class Iterator {
   public:
    Iterator() = default;
    explicit Iterator(const Words& words) : words_(&words), bits_(words[0]) { skip_empty_words(); }

    std::size_t operator*() const {
      return (word_ * kWordBits) + static_cast<std::size_t>(std::countr_zero(bits_));
    }
    void operator++() {
      bits_ &= bits_ - 1;
      skip_empty_words();
    }
    bool operator==(const Iterator& other) const {
      return bits_ == other.bits_ && (bits_ == 0 || word_ == other.word_);
    }

   private:
    void skip_empty_words() {
      while (bits_ == 0 && ++word_ < kWords) bits_ = (*words_)[word_];
    }

    const Words* words_ = nullptr;
    std::size_t word_ = 0;
    std::uint64_t bits_ = 0;  // The unvisited bits of the current word. Zero at the end.
  };

  GpuSet() = default;
  GpuSet(std::initializer_list<std::size_t> positions) {
    for (const std::size_t position : positions) insert(position);
  }

  // insert() and contains() REQUIRE: position < kMaxDevicesPerNode.
  void insert(std::size_t position) { words_[position / kWordBits] |= bit_of(position); }
  bool contains(std::size_t position) const {
    return (words_[position / kWordBits] & bit_of(position)) != 0;
  }

  bool includes(const GpuSet& other) const {
    std::uint64_t missing = 0;
    for (std::size_t i = 0; i < kWords; ++i) missing |= other.words_[i] & ~words_[i];
    return missing == 0;
  }
  bool overlaps(const GpuSet& other) const {
    std::uint64_t common = 0;
    for (std::size_t i = 0; i < kWords; ++i) common |= other.words_[i] & words_[i];
    return common != 0;
  }
  int size() const {
    int count = 0;
    for (const std::uint64_t word : words_) count += word != 0 ? std::popcount(word) : 0;
    return count;
  }
  bool empty() const { return begin() == end(); }

  Iterator begin() const { return Iterator(words_); }
  static Iterator end() { return {}; }

  bool operator==(const GpuSet&) const = default;

 private:
  static std::uint64_t bit_of(std::size_t position) {
    return std::uint64_t{1} << (position % kWordBits);
  }

  Words words_{};
};

}  // namespace kerf
