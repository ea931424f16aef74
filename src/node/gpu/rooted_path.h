#pragma once

#include <string>

namespace kerf {

// Paths below another root. The agent sees the host's files below a mount point, where absolute
// symbolic links point to the wrong place.

// Joins the two paths. For example, below("/driver-root", "/dev/x") is "/driver-root/dev/x".
std::string below(const std::string& root, const std::string& path);

// Follows the symbolic links in `path` as if `root` were "/". The result is also relative to
// `root`.
std::string resolve_below(const std::string& root, const std::string& path);

}  // namespace kerf
