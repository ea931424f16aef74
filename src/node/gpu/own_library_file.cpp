#include "node/gpu/own_library_file.h"

#include <filesystem>

namespace kerf {

std::string own_library_file(const std::string& name) {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path().parent_path() /
         "lib/kerf" / name;
}

}  // namespace kerf
