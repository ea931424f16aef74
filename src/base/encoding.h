#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace kerf {

bool is_utf8(std::string_view text);

// Converts a file's bytes to UTF-8 with "\n" line ends and no byte-order mark. The input may be
// UTF-8, UTF-16, UTF-32 or, if it is none of those, Windows-1252. Archives and other binary files
// are refused. `name` is the file's name, for error messages.
Result<std::string> decode_text(std::string bytes, std::string_view name);

}  // namespace kerf
