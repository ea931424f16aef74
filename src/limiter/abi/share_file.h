#pragma once

#include <array>
#include <cstdint>

// What the agent and libkerf-limit.so agree on. Each share has one file, which the agent makes and
// the share's processes map. A container has, in kLimitFolder:
//
//   shares/NAME        each of its own, to write
//   gpus/UUID/NAME     those of all that share its GPUs, only to read
//
// So no tenant writes what another maps, and none waits for a lock that another holds.
namespace kerf {

inline constexpr const char* kLimitFolder = "/.kerf";
// Names another, but only where there is no kLimitFolder.
inline constexpr const char* kLimitFolderVariable = "KERF_LIMIT_DIR";
inline constexpr const char* kLimitLibrary = "libkerf-limit.so";

enum class Pacing : std::uint8_t { kBorrow, kStrict, kOff };

struct ShareTerms {
  std::array<char, 8> format = {'k', 'e', 'r', 'f', 's', 'h', 'r', '\n'};
  std::uint32_t version = 1;
  std::uint16_t milli = 0;
  Pacing pacing = Pacing::kBorrow;
  std::uint8_t unused = 0;
  std::uint64_t memory_bytes = 0;   // Zero: the card does not report its memory, so no limit.
  std::uint64_t context_bytes = 0;  // Charged to each process for what the driver itself takes.
  std::array<char, 96> gpu{};

  bool is_valid() const {
    return format == ShareTerms().format && version == 1 && milli > 0 && gpu.back() == '\0';
  }
};

// Times are nanoseconds of the monotonic clock.
struct ShareActivity {
  std::int64_t busy_until = 0;   // When the work that it has launched should be done.
  std::int64_t busy_total = 0;   // For how long it will have been busy by then.
  std::uint64_t recent_use = 0;  // A RecentUse.
};

struct ShareHead {
  ShareTerms terms;
  ShareActivity activity;
};

struct ShareFile {
  ShareHead head;
  std::uint64_t slots_used = 0;
  // Bytes, by process. The owner of a slot holds a lock on the byte of the file at its position.
  std::array<std::uint64_t, 1024> slots{};
};

static_assert(sizeof(ShareHead) == 152 && sizeof(ShareFile) == 8352, "version 1 is stored");

}  // namespace kerf
