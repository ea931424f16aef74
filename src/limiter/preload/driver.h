#pragma once

#include "limiter/abi/cuda_api.h"

namespace kerf::cuda {
KERF_CUDA_CAUGHT(KERF_CUDA_EXPORT)
}

namespace kerf::limit {

// The real functions. Every entry can be called: one that is missing answers with an error.
const cuda::Api& driver();

inline bool ok(cuda::Status status) { return status == cuda::Status::kSuccess; }

// The functions that end in _ptsz mean another stream by null than the others do.
inline cuda::Stream per_thread(cuda::Stream stream) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): CUDA's own constant.
  return stream != nullptr ? stream : reinterpret_cast<cuda::Stream>(cuda::kPerThreadStream);
}

// What is sent to such a stream becomes part of a graph, and does not happen now.
bool is_capturing(cuda::Stream stream);

// While this lives, the library's own calls cannot spoil a capture under way in any thread.
class BesideCaptures {
 public:
  BesideCaptures() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }
  BesideCaptures(const BesideCaptures&) = delete;
  BesideCaptures& operator=(const BesideCaptures&) = delete;
  ~BesideCaptures() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }

 private:
  int mode_ = cuda::kRelaxedCapture;
};

}  // namespace kerf::limit
