#pragma once

#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "base/text.h"

namespace kerf {

// Schema<T> gives the names under which T is stored in snapshots and journals. The names are the
// file format, so they stay as they are when a C++ member is renamed.
template <typename T>
struct Schema;

// Names the members of a struct, in their order of declaration. A struct that gains a member does
// not compile until that member is named too.
#define KERF_STRUCT(Type, ...)                                               \
  template <>                                                                \
  struct Schema<Type> {                                                      \
    static constexpr std::string_view kNames = #__VA_ARGS__;                 \
    static auto members_of(auto& object) {                                   \
      auto& [__VA_ARGS__] = object; /* NOLINT(bugprone-macro-parentheses) */ \
      return std::tie(__VA_ARGS__);                                          \
    }                                                                        \
  }

// Names the values of an enum, or the alternatives of a variant, in their order of declaration.
#define KERF_CHOICE(Type, ...)                               \
  template <>                                                \
  struct Schema<Type> {                                      \
    static constexpr std::string_view kNames = #__VA_ARGS__; \
  }

// The stored names of T's members, values or alternatives.
template <typename T>
const std::vector<std::string>& names_in() {
  static const std::vector<std::string> names = split_list(Schema<T>::kNames, ',');
  return names;
}

// Whether T is an instance of Template, as in kIsA<T, std::vector>.
template <typename T, template <typename...> typename Template>
inline constexpr bool kIsA = false;
template <template <typename...> typename Template, typename... Arguments>
inline constexpr bool kIsA<Template<Arguments...>, Template> = true;

}  // namespace kerf
