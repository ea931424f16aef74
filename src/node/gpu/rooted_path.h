#pragma once

#include <string>

namespace kerf {

// The agent sees the host's files below a mount point, where their absolute links point astray.

// "/driver-root" and "/dev/x" as "/driver-root/dev/x".
std::string below(const std::string& root, const std::string& path);

// `path` with its links followed as if `root` were "/". The result is relative to `root` too.
std::string resolve_below(const std::string& root, const std::string& path);

}  // namespace kerf
