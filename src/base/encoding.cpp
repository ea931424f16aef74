#include "base/encoding.h"

#include <array>
#include <bit>

#include <absl/strings/str_replace.h>
#include <iconv.h>
#include <simdjson.h>

#include "base/text.h"

namespace kerf {
namespace {

using namespace std::string_view_literals;

struct Signature {
  std::string_view prefix;
  const char* meaning;
};

// UTF-32LE comes first because its mark starts with UTF-16LE's.
constexpr std::array kByteOrderMarks = {
    Signature{"\xff\xfe\0\0"sv, "UTF-32LE"}, Signature{"\0\0\xfe\xff"sv, "UTF-32BE"},
    Signature{"\xff\xfe", "UTF-16LE"},       Signature{"\xfe\xff", "UTF-16BE"},
    Signature{"\xef\xbb\xbf", "UTF-8"},
};

constexpr std::array kBinaryFormats = {
    Signature{"\x1f\x8b", "is compressed with gzip. Unpack it first."},
    Signature{"PK\x03\x04", "is an Excel workbook or a zip archive. Save the sheet as CSV."},
    Signature{"\xd0\xcf\x11\xe0", "is an Excel workbook. Save the sheet as CSV."},
};

// Returns the encoding that the first bytes of a file show, or null. iconv converts from an
// encoding, but has to be told which.
const char* declared_encoding(std::string_view bytes) {
  for (const Signature& mark : kByteOrderMarks) {
    if (bytes.starts_with(mark.prefix)) return mark.meaning;
  }
  // Every format that Kerf reads starts with ASCII, so in UTF-16 every other byte is zero.
  if (bytes.size() < 4) return nullptr;
  if (bytes[0] != 0 && bytes[1] == 0 && bytes[2] != 0 && bytes[3] == 0) return "UTF-16LE";
  if (bytes[0] == 0 && bytes[1] != 0 && bytes[2] == 0 && bytes[3] != 0) return "UTF-16BE";
  return nullptr;
}

Result<std::string> convert_from(std::string& bytes, const char* encoding, std::string_view name) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (std::bit_cast<std::intptr_t>(converter) == -1) {
    return failed("{}: this system cannot convert from {}.", name, encoding);
  }
  std::string text(3 * bytes.size(), '\0');  // No input byte becomes more than three.
  char* input = bytes.data();
  char* output = text.data();
  std::size_t input_left = bytes.size();
  std::size_t output_left = text.size();
  iconv(converter, &input, &input_left, &output, &output_left);
  iconv_close(converter);
  text.resize(text.size() - output_left);
  text.shrink_to_fit();
  if (input_left == 0) return text;
  return bad_input("{}:{}: the text is not valid {}. Save the file as UTF-8.", name,
                   line_at(text, text.size()), encoding);
}

Result<std::string> to_utf8(std::string bytes, std::string_view name) {
  if (const char* encoding = declared_encoding(bytes)) {
    return convert_from(bytes, encoding, name);
  }
  if (is_utf8(bytes)) return bytes;
  auto text = convert_from(bytes, "UTF-8", name);
  if (text) return text;
  auto legacy_text = convert_from(bytes, "WINDOWS-1252", name);
  return legacy_text ? legacy_text : text;
}

}  // namespace

bool is_utf8(std::string_view text) { return simdjson::validate_utf8(text.data(), text.size()); }

Result<std::string> decode_text(std::string bytes, std::string_view name) {
  for (const Signature& format : kBinaryFormats) {
    if (bytes.starts_with(format.prefix)) return bad_input("{}: the file {}", name, format.meaning);
  }
  std::string text = KERF_TRY(to_utf8(std::move(bytes), name));
  constexpr std::string_view kMark = "\ufeff";
  std::size_t marks = 0;
  while (std::string_view(text).substr(marks).starts_with(kMark)) marks += kMark.size();
  text.erase(0, marks);
  if (text.ends_with('\x1a')) text.pop_back();  // Windows' `copy` ends a file with Ctrl-Z.
  absl::StrReplaceAll({{"\r\n", "\n"}, {"\r", "\n"}}, &text);
  if (const std::size_t zero = text.find('\0'); zero != std::string::npos) {
    return bad_input("{}:{}: a zero byte: this is not a text file.", name, line_at(text, zero));
  }
  return text;
}

}  // namespace kerf
