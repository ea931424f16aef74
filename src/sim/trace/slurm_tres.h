#pragma once

#include <string_view>

#include "base/error.h"
#include "base/units.h"

namespace kerf {

// What Slurm's "trackable resources" say of a whole job.
struct SlurmTres {
  MilliCpu cpu;
  Bytes memory;
  int gpus = 0;
  int nodes = 1;
  bool has_gpu_types = false;
  bool has_gpu_shares = false;  // Whether it has gres/shard or gres/mps.
};

// Parses a list such as "cpu=64,gres/gpu:h100=16,gres/gpu=16,mem=512G,node=2". An error's message
// is worded to follow the column's name.
Result<SlurmTres> parse_slurm_tres(std::string_view text);

}  // namespace kerf
