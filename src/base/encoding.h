#pragma once

#include <string>
#include <string_view>

#include "base/error.h"

namespace kerf {

bool is_utf8(std::string_view text);

// A file's bytes as UTF-8 with "\n" line ends and no byte-order mark. Reads UTF-8, UTF-16, UTF-32
// and, failing those, Windows-1252. Archives and other binary files are refused; `name` is for
// the message.
Result<std::string> decode_text(std::string bytes, std::string_view name);

}  // namespace kerf
