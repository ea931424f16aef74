#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace kerf {

inline constexpr std::string_view kProtobufType = "application/vnd.kubernetes.protobuf";

// An object in Kubernetes' protobuf form, with one more finalizer and every other byte as it was.
// Absent if it is not in that form.
std::optional<std::string> with_finalizer(std::string_view object, std::string_view finalizer);

}  // namespace kerf
