#pragma once

#include <string>

#include "node/gpu/gpu_backend.h"
#include "node/inventory/node_inventory.h"

namespace kerf {

// Runs kerf-probe to measure the GPU memory that a process takes merely by creating a CUDA context.
// Fails unless the GPU is nearly empty and nothing else allocates meanwhile.
// REQUIRES: the GPU is offered for shares.
Result<Bytes> measure_context(const NodeInventory& inventory, const Device& gpu,
                              const GpuBackend& backend);

// Knows the size of a CUDA context for each GPU model, which the limiter library charges to a share
// for each process. A size is measured once for each driver version and kept in a file, because the
// GPUs may never be idle again.
class ContextMeter {
 public:
  explicit ContextMeter(std::string path);

  // Measures each model that is offered for shares and has no size yet, which takes some seconds
  // per model. Logs a warning for each that cannot be measured.
  void measure_missing(const NodeInventory& inventory, const GpuBackend& backend);

  const ContextSizes& sizes() const { return sizes_; }

 private:
  Result<> save() const;

  std::string path_;
  std::string driver_version_;
  ContextSizes sizes_;
};

}  // namespace kerf
