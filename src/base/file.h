#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "base/error.h"

namespace kerf {

inline constexpr std::size_t kMaxFileBytes = std::size_t{512} << 20;

bool is_there(const std::string& path);

// All of a file or pipe; "-" is standard input.
Result<std::string> read_file(const std::string& path);

// read_file(), then decode_text().
Result<std::string> read_text_file(const std::string& path);

// Fails if a file cannot be made at `output`, or if that would destroy one of `taken`. Lets a
// command refuse before it does its work.
Result<> check_writable(const std::string& output, std::span<const std::string> taken);

// The same for several, which must not destroy each other either. Empty names are passed over.
Result<> check_outputs(const std::vector<std::string>& outputs, std::vector<std::string> inputs);

struct OutputFile {
  std::string path;
  std::string contents;
  bool durable = false;  // Whether it has to survive a power cut.
};

// Writes every file beside its place and only then moves them in, so a failure leaves no partial
// file and spoils no earlier one. Pipes and devices are written directly; "-" is standard output.
Result<> write_files(std::span<const OutputFile> files);

Result<> write_to_stdout(const std::string& text);

}  // namespace kerf
