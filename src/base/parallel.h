#pragma once

#include <cstddef>
#include <functional>

namespace kerf {

// Returns the number of cores that this process may run on.
unsigned available_cores();

// Calls task(0) to task(count - 1) on up to `threads` threads, and returns when all are done.
void parallel_for(std::size_t count, unsigned threads,
                  const std::function<void(std::size_t)>& task);

}  // namespace kerf
