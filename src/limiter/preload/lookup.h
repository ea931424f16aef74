#pragma once

// Substitutes the library's interceptors when a program looks up a CUDA or NVML function by name.
namespace kerf::limit {

// Returns whether this library exports a replacement for the function `symbol`.
bool is_intercepted(const char* symbol);

// Returns the interceptor of `symbol` if `found` is the real driver's function, and otherwise
// `found`. REQUIRES: is_intercepted(symbol).
void* interceptor_for(const char* symbol, void* found);

}  // namespace kerf::limit
