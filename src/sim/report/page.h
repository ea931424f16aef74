#pragma once

#include <string>
#include <string_view>

namespace kerf {

// One page that needs no other file. Its script draws `json`; without scripts it shows `table`.
std::string page_of(std::string_view title, const std::string& table, const std::string& json);

}  // namespace kerf
