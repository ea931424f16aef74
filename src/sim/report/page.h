#pragma once

#include <string>
#include <string_view>

namespace kerf {

// Returns a self-contained HTML page. Its script draws `json`, and a browser without scripts shows
// `table`.
std::string page_of(std::string_view title, const std::string& table, const std::string& json);

}  // namespace kerf
