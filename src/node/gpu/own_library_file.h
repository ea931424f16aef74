#pragma once

#include <string>

namespace kerf {

// The path of a file that is installed with Kerf, in ../lib/kerf relative to the running program.
std::string own_library_file(const std::string& name);

}  // namespace kerf
