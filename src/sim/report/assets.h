#pragma once

#include <string_view>

namespace kerf {

// The scripts and styles of the report and the dashboard, which the build bundles from web/.
std::string_view report_script();
std::string_view report_styles();
std::string_view dashboard_script();
std::string_view dashboard_styles();

}  // namespace kerf
