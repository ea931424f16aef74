#pragma once

#include <string>
#include <tuple>

#include <sys/stat.h>

namespace kerf {

// Tells a file from a later one of the same name, which may well get the same inode.
using FileIdentity = std::tuple<ino_t, time_t, long>;

inline FileIdentity identity_of(const std::string& path) {
  struct stat status{};
  stat(path.c_str(), &status);
  return {status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

}  // namespace kerf
