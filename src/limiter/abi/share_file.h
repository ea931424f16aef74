#pragma once

#include <array>
#include <cstdint>

// The contract between the node agent and libkerf-limit.so. A share is the fraction of one GPU that
// a container has been given. The agent creates one file per share, and the processes that use the
// share map that file. A container sees these files under kLimitFolder:
//
//   shares/NAME        the container's own shares, writable
//   gpus/UUID/NAME     every share of the GPUs that the container uses, read-only
//
// As a result, no tenant can write to a file that another tenant maps, and no tenant waits for
// another's lock.
namespace kerf {

inline constexpr const char* kLimitFolder = "/.kerf";
// The environment variable that names another folder. It applies only if kLimitFolder does not
// exist.
inline constexpr const char* kLimitFolderVariable = "KERF_LIMIT_DIR";
inline constexpr const char* kLimitLibrary = "libkerf-limit.so";

// How a share's GPU time is limited. kBorrow lets the share use time that its neighbours leave
// idle, kStrict holds it to its fraction even on an idle GPU, and kOff does not limit time.
enum class Pacing : std::uint8_t { kBorrow, kStrict, kOff };

// The limits of a share, written by the agent.
struct ShareTerms {
  std::array<char, 8> format = {'k', 'e', 'r', 'f', 's', 'h', 'r', '\n'};
  std::uint32_t version = 1;
  std::uint16_t milli = 0;  // The share's fraction of the GPU, in thousandths.
  Pacing pacing = Pacing::kBorrow;
  std::uint8_t unused = 0;
  // The memory limit. Zero means no limit, for a GPU that does not report its memory.
  std::uint64_t memory_bytes = 0;
  // The memory charged to each process for its CUDA context.
  std::uint64_t context_bytes = 0;
  std::array<char, 96> gpu{};  // The GPU's UUID, ending in a null byte.

  bool is_valid() const {
    return format == ShareTerms().format && version == 1 && milli > 0 && gpu.back() == '\0';
  }
};

// A share's use of GPU time. The share's processes write it, and the other shares of the GPU read
// it to decide who must wait. Times are nanoseconds of the monotonic clock.
struct ShareActivity {
  std::int64_t busy_until = 0;   // When the work launched so far is expected to finish.
  std::int64_t busy_total = 0;   // The share's total busy time, up to `busy_until`.
  std::uint64_t recent_use = 0;  // A packed RecentUse; see preload/recent_use.h.
};

// The start of a share file, which is the only part that neighbours read.
struct ShareHead {
  ShareTerms terms;
  ShareActivity activity;
};

// The layout of a share file. This is a stored format.
struct ShareFile {
  ShareHead head;
  std::uint64_t slots_used = 0;  // One more than the highest slot that was ever claimed.
  // The bytes of GPU memory charged to each process. The owner of slot N holds a lock on byte N of
  // the file.
  std::array<std::uint64_t, 1024> slots{};
};

static_assert(sizeof(ShareHead) == 152 && sizeof(ShareFile) == 8352, "version 1 is stored");

}  // namespace kerf
