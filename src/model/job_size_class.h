#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

#include "base/units.h"

namespace kerf {

// A range of job sizes, by the GPUs of all the job's pods together. Waits are reported and forecast
// for each class.
struct JobSizeClass {
  MilliGpu largest;
  std::string_view name;
};

// A class is stored as its position in this list.
inline constexpr std::array<JobSizeClass, 7> kJobSizeClasses = {
    {{MilliGpu(0), "no GPU"},
     {MilliGpu(999), "a share"},
     {MilliGpu(1000), "1 GPU"},
     {MilliGpu(4000), "2 to 4 GPUs"},
     {MilliGpu(8000), "5 to 8 GPUs"},
     {MilliGpu(15'999), "9 to 15 GPUs"},
     {MilliGpu(1LL << 62), "16 GPUs or more"}}};

inline std::size_t job_size_class(MilliGpu gpus) {
  return static_cast<std::size_t>(
      std::ranges::lower_bound(kJobSizeClasses, gpus, {}, &JobSizeClass::largest) -
      kJobSizeClasses.begin());
}

}  // namespace kerf
