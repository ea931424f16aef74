#include "base/file.h"

#include <array>
#include <cerrno>
#include <filesystem>
#include <system_error>
#include <vector>

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/encoding.h"

namespace kerf {
namespace {

namespace fs = std::filesystem;

std::string last_error() { return std::generic_category().message(errno); }

bool is_stdout(const std::string& path) { return path == "-" || path == "/dev/stdout"; }

// Whether a path must be written in place. Renaming a file onto such a path would replace a pipe, a
// device, or the file behind a redirection.
bool is_stream(const std::string& path) {
  std::error_code ignored;
  return is_stdout(path) || fs::is_other(path, ignored) || path == "/dev/stderr" ||
         path.starts_with("/dev/fd/");
}

fs::path resolved(const std::string& path) {
  std::error_code error;
  const fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  return error ? fs::path(path) : target;
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) return false;
    if (written > 0) bytes.remove_prefix(static_cast<std::size_t>(written));
  }
  return true;
}

Result<> write_at(const std::string& path, int flags, const OutputFile& file) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CLOEXEC | flags, 0666);
  if (descriptor >= 0) {
    const bool written =
        write_all(descriptor, file.contents) && (!file.durable || fsync(descriptor) == 0);
    if (close(descriptor) == 0 && written) return {};
  }
  return failed("{}: cannot write: {}.", file.path, last_error());
}

}  // namespace

bool path_exists(const std::string& path) { return access(path.c_str(), F_OK) == 0; }

Result<std::string> read_file(const std::string& path) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return bad_input("{}: cannot read: {}.", path, last_error());
  const absl::Cleanup closer = [descriptor] { close(descriptor); };

  struct stat status{};
  const auto known_size =
      static_cast<std::size_t>(fstat(descriptor, &status) == 0 ? status.st_size : 0);
  std::string bytes;
  bytes.reserve(std::min(known_size, kMaxFileBytes));
  std::array<char, 1 << 16> chunk{};
  while (known_size <= kMaxFileBytes && bytes.size() <= kMaxFileBytes) {
    const ssize_t size = read(descriptor, chunk.data(), chunk.size());
    if (size == 0) return bytes;
    if (size < 0 && errno != EINTR) return bad_input("{}: cannot read: {}.", path, last_error());
    if (size > 0) bytes.append(chunk.data(), static_cast<std::size_t>(size));
  }
  return bad_input("{}: the file is over the limit of {} MiB.", path, kMaxFileBytes >> 20);
}

Result<std::string> read_text_file(const std::string& path) {
  return decode_text(KERF_TRY(read_file(path)), path);
}

Result<> check_writable(const std::string& output, std::span<const std::string> taken) {
  if (is_stream(output)) return {};
  const fs::path target = resolved(output);
  std::error_code ignored;
  if (fs::is_directory(target, ignored)) return bad_input("{}: is a folder, not a file.", output);
  for (const std::string& other : taken) {
    if (resolved(other) == target) {
      return bad_input("{}: this command already reads or writes that file.", output);
    }
  }
  if (access((target.parent_path() / ".").c_str(), W_OK) != 0) {
    return bad_input("{}: cannot write in that folder: {}.", output, last_error());
  }
  return {};
}

Result<> check_outputs(const std::vector<std::string>& outputs, std::vector<std::string> inputs) {
  std::erase(inputs, "");
  for (const std::string& output : outputs) {
    if (output.empty()) continue;
    KERF_TRY(check_writable(output, inputs));
    inputs.push_back(output);
  }
  return {};
}

Result<> write_files(std::span<const OutputFile> files) {
  std::vector<std::pair<std::string, fs::path>> temporaries;
  const absl::Cleanup remove_temporaries = [&temporaries] {
    for (const auto& [temporary, target] : temporaries) unlink(temporary.c_str());
  };
  for (const OutputFile& file : files) {
    if (is_stream(file.path)) {
      KERF_TRY(is_stdout(file.path) ? write_to_stdout(file.contents)
                                    : write_at(file.path, O_APPEND, file));
      continue;
    }
    const fs::path target = resolved(file.path);
    const std::string temporary =
        target.parent_path() / fmt::format(".kerf-{}-{}.tmp", getpid(), temporaries.size());
    temporaries.emplace_back(temporary, target);
    KERF_TRY(write_at(temporary, O_CREAT | O_EXCL, file));
    struct stat replaced{};
    if (stat(target.c_str(), &replaced) == 0) chmod(temporary.c_str(), replaced.st_mode & 0777);
  }
  for (const auto& [temporary, target] : temporaries) {
    if (rename(temporary.c_str(), target.c_str()) != 0) {
      return failed("{}: cannot write: {}.", target.string(), last_error());
    }
  }
  return {};
}

Result<> write_to_stdout(const std::string& text) {
  if (write_all(STDOUT_FILENO, text)) return {};
  return failed("cannot write the result: {}.", last_error());
}

}  // namespace kerf
