#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kerf {

inline constexpr std::string_view kProtobufType = "application/vnd.kubernetes.protobuf";

// Returns `object`, which is in Kubernetes' protobuf encoding, with one more finalizer and with
// every other byte as it was. Returns nothing if it is not in that encoding.
std::optional<std::string> with_finalizer(std::string_view object, std::string_view finalizer);

}  // namespace kerf
