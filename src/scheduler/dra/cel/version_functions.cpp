#include "scheduler/dra/cel/functions.h"
#include "scheduler/dra/cel/ordered_methods.h"

namespace kerf::cel {
namespace {

Result<Version> version_argument(const Call& call) {
  const bool loosely = call.arguments.size() == 2 && call[1].as<bool>();
  return loosely ? Version::parse_loosely(call[0].text()) : Version::parse(call[0].text());
}

Result<Value> read_version(const Call& call) { return KERF_TRY(version_argument(call)); }
Result<Value> is_version(const Call& call) { return version_argument(call).has_value(); }

// A number above the largest int wraps around, as in Kubernetes.
template <std::size_t Index>
Result<Value> number_of_version(const Call& call) {
  return static_cast<std::int64_t>(call[0].as<Version>().number(Index));
}

}  // namespace

Overloads version_functions() {
  using enum Kind;
  using enum Style;
  Overloads all{
      {"semver", kFunction, {kString}, read_version},
      {"semver", kFunction, {kString, kBool}, read_version},
      {"isSemver", kFunction, {kString}, is_version},
      {"isSemver", kFunction, {kString, kBool}, is_version},
      {"major", kMethod, {kVersion}, number_of_version<0>},
      {"minor", kMethod, {kVersion}, number_of_version<1>},
      {"patch", kMethod, {kVersion}, number_of_version<2>},
  };
  add_ordered_methods<Version>(all, kVersion);
  return all;
}

}  // namespace kerf::cel
