#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"

namespace kerf {

inline constexpr std::size_t kMaxFileBytes = std::size_t{512} << 20;

bool path_exists(const std::string& path);

// Reads a whole file or pipe, of at most kMaxFileBytes. The path "-" is standard input.
Result<std::string> read_file(const std::string& path);

// Reads a whole file and converts it to UTF-8 with decode_text().
Result<std::string> read_text_file(const std::string& path);

// Fails if no file can be created at `output`, or if writing it would overwrite one of the paths in
// `taken`. A command calls this before it does its work, so that it fails early.
Result<> check_writable(const std::string& output, std::span<const std::string> taken);

// Calls check_writable() on each output, which must overwrite neither an input nor another output.
// Empty paths are skipped.
Result<> check_outputs(const std::vector<std::string>& outputs, std::vector<std::string> inputs);

struct OutputFile {
  std::string path;
  std::string contents;
  bool durable = false;  // Whether the file must survive a power cut.
};

// Writes each file under a temporary name in its folder, and only then renames them all. A failure
// to write therefore leaves no partial file and damages no existing one. Pipes and devices are
// written directly. The path "-" is standard output.
Result<> write_files(std::span<const OutputFile> files);

Result<> write_to_stdout(const std::string& text);

}  // namespace kerf
