#include "k8s/client/protobuf.h"

#include <cstdint>

namespace kerf {
namespace {

constexpr std::string_view kProtobufMagic{"k8s\0", 4};
// The field numbers of runtime.Unknown.raw, of any object's metadata and of ObjectMeta.finalizers.
constexpr std::uint64_t kRawField = 2;
constexpr std::uint64_t kMetadataField = 1;
constexpr std::uint64_t kFinalizersField = 14;
constexpr std::uint64_t kLengthDelimited = 2;  // The wire type of every field that is read here.

std::string varint(std::uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += static_cast<char>(number | 0x80);
  return bytes + static_cast<char>(number);
}

std::optional<std::uint64_t> take_varint(std::string_view& bytes) {
  std::uint64_t number = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<std::uint8_t>(bytes.front());
    bytes.remove_prefix(1);
    number |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return number;
  }
  return std::nullopt;
}

std::string wire_field(std::uint64_t number, std::string_view content) {
  return varint(number << 3 | kLengthDelimited).append(varint(content.size())).append(content);
}

}  // namespace

// Protobuf merges a message that comes twice, so more metadata can follow the object.
std::optional<std::string> with_finalizer(std::string_view object, std::string_view finalizer) {
  if (!object.starts_with(kProtobufMagic)) return std::nullopt;
  object.remove_prefix(kProtobufMagic.size());
  std::string result(kProtobufMagic);
  bool has_raw = false;
  while (!object.empty()) {
    const auto tag = take_varint(object);
    const auto size = take_varint(object);
    if (!tag || (*tag & 7) != kLengthDelimited || !size || *size > object.size()) {
      return std::nullopt;
    }
    std::string content(object.substr(0, *size));
    object.remove_prefix(*size);
    if (*tag >> 3 == kRawField) {
      content += wire_field(kMetadataField, wire_field(kFinalizersField, finalizer));
      has_raw = true;
    }
    result += wire_field(*tag >> 3, content);
  }
  return has_raw ? std::optional(result) : std::nullopt;
}

}  // namespace kerf
