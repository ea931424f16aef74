#pragma once

#include <compare>
#include <memory>
#include <utility>

namespace kerf {

// An immutable, reference-counted value, which is cheap to copy and is compared by content. The
// default value allocates nothing, which suits the fields that most pods leave empty.
template <typename T>
class Shared {
 public:
  Shared() = default;
  explicit Shared(T value) {
    if (value != **this) value_ = std::make_shared<const T>(std::move(value));
  }

  bool is_default() const { return value_ == nullptr; }

  const T& operator*() const {
    static const T fallback{};
    return value_ ? *value_ : fallback;
  }
  const T* operator->() const { return &**this; }

  bool operator==(const Shared& other) const { return value_ == other.value_ || **this == *other; }
  std::strong_ordering operator<=>(const Shared& other) const {
    return value_ == other.value_ ? std::strong_ordering::equal : **this <=> *other;
  }

 private:
  std::shared_ptr<const T> value_;
};

// Replaces a shared value by a changed copy of it.
template <typename T, typename Change>
void edit_shared(Shared<T>& shared, const Change& change) {
  T copy = *shared;
  change(copy);
  shared = Shared(std::move(copy));
}

}  // namespace kerf
