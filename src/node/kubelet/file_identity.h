#pragma once

#include <string>
#include <tuple>

#include <sys/stat.h>

namespace kerf {

// A file's inode and modification time. Together they tell the file from a later one of the same
// name, which may well get the same inode. A missing file has all zeros.
using FileIdentity = std::tuple<ino_t, time_t, long>;

inline FileIdentity identity_of(const std::string& path) {
  struct stat status{};
  stat(path.c_str(), &status);
  return {status.st_ino, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
}

}  // namespace kerf
