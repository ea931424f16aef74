#pragma once

namespace kerf::limit {

// Whether the library has a function of that name in place of the driver's.
bool is_caught(const char* symbol);

// That function, if `found` is the driver's; otherwise `found`.
void* in_place_of(const char* symbol, void* found);

}  // namespace kerf::limit
