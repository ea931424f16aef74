#pragma once

#include <string>

#include <fmt/format.h>

#include "k8s/json/json.h"
#include "model/limits.h"

namespace kerf {

// Reads a name that is copied for each item of a list. One that is longer than Kubernetes allows is
// rejected and cut short. The webhook needs this, since it sees pods before they are validated.
inline std::string read_bounded_name(const Json& name) {
  std::string text = name.text();
  if (text.size() <= kMaxNameBytes) return text;
  name.reject(fmt::format("is over the limit of {} bytes.", kMaxNameBytes));
  return text.substr(0, kMaxNameBytes);
}

}  // namespace kerf
