#include "tools/operate/doctor/survey.h"

namespace kerf::doctor {

std::optional<std::string> Component::flag(std::string_view name) const {
  std::optional<std::string> value;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const std::string& word = arguments[i];
    if (word == name) {
      const bool has_value = i + 1 < arguments.size() && !arguments[i + 1].starts_with('-');
      value = has_value ? arguments[i + 1] : "true";
    } else if (word.starts_with(name) && word[name.size()] == '=') {
      value = word.substr(name.size() + 1);
    }
  }
  return value;
}

}  // namespace kerf::doctor
