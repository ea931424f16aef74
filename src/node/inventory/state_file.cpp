#include "node/inventory/state_file.h"

#include <filesystem>
#include <mutex>

#include "base/clock.h"
#include "base/log.h"

namespace kerf {

void move_unreadable_file(const std::string& path, const Error& why) {
  const std::string aside = fmt::format("{}.unreadable-{}", path, wall_now().count());
  log::warn("starting without the old state, which cannot be read and is kept as {}: {}", aside,
            why.message);
  std::error_code ignored;
  std::filesystem::rename(path, aside, ignored);
}

Result<> write_state_file(const OutputFile& file) {
  // Two threads that write into one folder would use the same name for their temporary files.
  static std::mutex one_at_a_time;
  const std::scoped_lock lock(one_at_a_time);
  std::error_code ignored;
  std::filesystem::create_directory(std::filesystem::path(file.path).parent_path(), ignored);
  return write_files({&file, 1});
}

}  // namespace kerf
