#pragma once

#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#include <fmt/core.h>
#include <tl/expected.hpp>

namespace kerf {

// A failure, with a message for the person who has to fix it: the place first, then the cause.
// Functions that can fail return a Result, which holds either their value or an Error.
struct Error {
  enum class Kind : std::uint8_t { kBadInput, kFailed };

  Kind kind = Kind::kFailed;
  std::string message;
};

template <typename T = void>
using Result = tl::expected<T, Error>;

using Failure = tl::unexpected<Error>;

// Makes an error for which the user's files or flags are at fault.
template <typename... Args>
Failure bad_input(fmt::format_string<Args...> format, Args&&... args) {
  return Failure(Error{Error::Kind::kBadInput, fmt::format(format, std::forward<Args>(args)...)});
}

// Makes an error for work that could not be done although the input was valid.
template <typename... Args>
Failure failed(fmt::format_string<Args...> format, Args&&... args) {
  return Failure(Error{Error::Kind::kFailed, fmt::format(format, std::forward<Args>(args)...)});
}

namespace internal {

template <typename T>
T take_value(Result<T>& result) {
  if constexpr (!std::is_void_v<T>) return std::move(*result);
}

[[noreturn]] void broken_invariant(const char* condition, const char* file, int line);

}  // namespace internal
}  // namespace kerf

// Evaluates to the value of a Result, or returns its error from the enclosing function.
#define KERF_TRY(...)                                                         \
  __extension__({                                                             \
    auto kerf_result = (__VA_ARGS__);                                         \
    if (!kerf_result) return ::kerf::Failure(std::move(kerf_result.error())); \
    ::kerf::internal::take_value(kerf_result);                                \
  })

// Aborts the program unless `condition` holds. Use it for Kerf's own invariants, never for input.
// It is active in every build, because stopping is better than promising a GPU twice.
#define KERF_CHECK(condition) \
  ((condition) ? void() : ::kerf::internal::broken_invariant(#condition, __FILE__, __LINE__))
