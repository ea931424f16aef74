#pragma once

#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/text.h"

namespace kerf {

// What the engine's values are called in snapshots and journals. The names are the stored format,
// so they stay when a member is renamed. They follow the order of the members, and a struct that
// gains one does not compile until it is named here.
template <typename T>
struct Schema;

#define KERF_STRUCT(Type, ...)                                               \
  template <>                                                                \
  struct Schema<Type> {                                                      \
    static constexpr std::string_view kNames = #__VA_ARGS__;                 \
    static auto members_of(auto& object) {                                   \
      auto& [__VA_ARGS__] = object; /* NOLINT(bugprone-macro-parentheses) */ \
      return std::tie(__VA_ARGS__);                                          \
    }                                                                        \
  }

// For the values of an enum, and the alternatives of a variant.
#define KERF_CHOICE(Type, ...)                               \
  template <>                                                \
  struct Schema<Type> {                                      \
    static constexpr std::string_view kNames = #__VA_ARGS__; \
  }

template <typename T>
const std::vector<std::string>& names_in() {
  static const std::vector<std::string> names = split_list(Schema<T>::kNames, ',');
  return names;
}

template <typename T, template <typename...> typename Template>
inline constexpr bool kIsA = false;
template <template <typename...> typename Template, typename... Arguments>
inline constexpr bool kIsA<Template<Arguments...>, Template> = true;

}  // namespace kerf
