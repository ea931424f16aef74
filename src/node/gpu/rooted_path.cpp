#include "node/gpu/rooted_path.h"

#include <deque>
#include <filesystem>

namespace kerf {

std::string below(const std::string& root, const std::string& path) {
  return (root / std::filesystem::path(path).relative_path()).lexically_normal();
}

std::string resolve_below(const std::string& root, const std::string& path) {
  const std::filesystem::path whole(path);
  std::deque<std::filesystem::path> rest(whole.begin(), whole.end());
  std::filesystem::path done = "/";
  for (int links_left = 40; !rest.empty();) {
    const auto next = (done / rest.front()).lexically_normal();
    rest.pop_front();
    std::error_code not_a_link;
    const auto target = std::filesystem::read_symlink(below(root, next), not_a_link);
    if (not_a_link || --links_left < 0) {
      done = next;
    } else {
      rest.insert(rest.begin(), target.begin(), target.end());
    }
  }
  return done;
}

}  // namespace kerf
