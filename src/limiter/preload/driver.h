#pragma once

#include "limiter/abi/cuda_api.h"

// Access to the real CUDA driver, and the declarations of the functions that intercept it.
namespace kerf::cuda {
KERF_CUDA_INTERCEPTED(KERF_CUDA_EXPORT)
}

namespace kerf::limit {

// Returns the real driver's functions, loading libcuda.so.1 on first use. Every entry can be
// called: a function that the driver lacks returns kNotSupported.
const cuda::Api& driver();

inline bool ok(cuda::Status status) { return status == cuda::Status::kSuccess; }

// Returns the stream that a _ptsz function means by `stream`. In those functions, null is the
// per-thread default stream instead of the legacy one.
inline cuda::Stream per_thread(cuda::Stream stream) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): CUDA's own constant.
  return stream != nullptr ? stream : reinterpret_cast<cuda::Stream>(cuda::kPerThreadStream);
}

// Returns whether the stream is being captured: work sent to it is added to a graph and does not
// run yet.
bool is_capturing(cuda::Stream stream);

// Puts the thread in relaxed capture mode while this object lives, so that the library's own calls
// cannot invalidate a stream capture in any thread.
class RelaxedCaptureMode {
 public:
  RelaxedCaptureMode() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }
  RelaxedCaptureMode(const RelaxedCaptureMode&) = delete;
  RelaxedCaptureMode& operator=(const RelaxedCaptureMode&) = delete;
  ~RelaxedCaptureMode() { driver().cuThreadExchangeStreamCaptureMode(&mode_); }

 private:
  int mode_ = cuda::kRelaxedCapture;
};

}  // namespace kerf::limit
