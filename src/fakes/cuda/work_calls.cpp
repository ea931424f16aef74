// The fake driver's calls for kernels and events. A kernel's first argument is the number of
// nanoseconds that it takes.

#include <algorithm>
#include <chrono>
#include <thread>

#include "fakes/cuda/process.h"

namespace kerf::cuda {

using namespace fake_cuda;

namespace {

constexpr Nanos kMaxQueuedWork = 2'000'000'000;

// Sleeps until at most `most` of this process's work is left.
Status wait_until_queued(Nanos most) {
  const Context context = this_thread().context;
  if (context == nullptr) return Status::kInvalidContext;
  Card& card = *Process::get().gpu(context->device).card;
  for (Nanos left = card.work_left(); left > most; left = card.work_left()) {
    std::this_thread::sleep_for(std::chrono::nanoseconds(left - most));
  }
  return Status::kSuccess;
}

Status run_kernel(Stream stream, void** arguments) {
  const Nanos work = arguments != nullptr ? *static_cast<Nanos*>(arguments[0]) : 0;
  if (work == 0) return Status::kSuccess;
  const Status status = locked([&](Process& process, Device device) {
    if (process.is_capturing(stream)) {
      process.capture.graph->nodes.push_back({.work = work});
    } else {
      process.gpu(device).card->submit(work);
    }
    return Status::kSuccess;
  });
  return status == Status::kSuccess ? wait_until_queued(kMaxQueuedWork) : status;
}

}  // namespace

Status cuModuleLoadData(Module* module, const void* /*image*/) {
  return set_output(module, nullptr);
}
Status cuModuleGetFunction(Function* function, Module /*module*/, const char* /*name*/) {
  return set_output(function, nullptr);
}

// A process's kernels run one after another on any stream, so every stream is the default stream.
Status cuStreamCreate(Stream* stream, unsigned /*flags*/) { return set_output(stream, nullptr); }

Status cuLaunchKernel(Function, KERF_CUDA_LAUNCH_SIZES, Stream stream, void** arguments, void**) {
  return run_kernel(stream, arguments);
}
Status cuLaunchKernel_ptsz(Function, KERF_CUDA_LAUNCH_SIZES, Stream stream, void** arguments,
                           void**) {
  return run_kernel(stream, arguments);
}
Status cuLaunchKernelEx(const LaunchConfig* config, Function, void** arguments, void**) {
  return run_kernel(config->stream, arguments);
}
Status cuLaunchKernelEx_ptsz(const LaunchConfig* config, Function, void** arguments, void**) {
  return run_kernel(config->stream, arguments);
}
Status cuLaunchCooperativeKernel(Function, KERF_CUDA_LAUNCH_SIZES, Stream stream,
                                 void** arguments) {
  return run_kernel(stream, arguments);
}
Status cuLaunchCooperativeKernel_ptsz(Function, KERF_CUDA_LAUNCH_SIZES, Stream stream,
                                      void** arguments) {
  return run_kernel(stream, arguments);
}
Status cuLaunchCooperativeKernelMultiDevice(DeviceLaunch* launches, unsigned, unsigned) {
  return run_kernel(launches->stream, launches->arguments);
}
Status cuLaunch(Function) { return run_kernel(nullptr, nullptr); }
Status cuLaunchGrid(Function, int, int) { return run_kernel(nullptr, nullptr); }
Status cuLaunchGridAsync(Function, int, int, Stream stream) { return run_kernel(stream, nullptr); }

Status cuCtxSynchronize() {
  if (const Status status = wait_until_queued(0); status != Status::kSuccess) return status;
  return locked([](Process& process) {
    for (const Pool pool : process.pools) process.trim(*pool, pool->threshold);
    return Status::kSuccess;
  });
}

Status cuCtxSynchronize_v2(Context /*context*/) { return cuCtxSynchronize(); }
Status cuEventSynchronize(Event /*event*/) { return cuCtxSynchronize(); }
Status cuStreamSynchronize(Stream /*stream*/) { return cuCtxSynchronize(); }
Status cuStreamSynchronize_ptsz(Stream /*stream*/) { return cuCtxSynchronize(); }

Status cuEventCreate(Event* event, unsigned /*flags*/) {
  return locked([&](Process& process, Device device) {
    auto& marks = process.gpu(device).marks;
    std::size_t mark = 0;
    while (mark < marks.size() && marks[mark]) ++mark;
    if (mark == marks.size()) return Status::kOutOfMemory;
    marks[mark] = true;
    return set_output(event, new OpaqueEvent{device, mark});
  });
}

Status cuEventDestroy_v2(Event event) {
  return locked([&](Process& process) {
    process.gpu(event->device).marks[event->mark] = false;
    delete event;
    return Status::kSuccess;
  });
}

// Recording on a capturing stream invalidates the capture, so that tests notice it. A real driver
// would add the event to the program's graph, which the limiter must never cause.
Status cuEventRecord(Event event, Stream stream) {
  return locked([&](Process& process) {
    process.capture.is_invalidated |= process.is_capturing(stream);
    process.gpu(event->device).card->set_mark(event->mark);
    return Status::kSuccess;
  });
}

Status cuEventQuery(Event event) {
  return locked([&](Process& process) {
    process.capture.is_invalidated |= this_thread().capture_mode != kRelaxedCapture;
    return process.gpu(event->device).card->time_of_mark(event->mark) != 0 ? Status::kSuccess
                                                                           : Status::kNotReady;
  });
}

Status cuEventElapsedTime(float* millis, Event start, Event end) {
  Card& card = *Process::get().gpu(end->device).card;
  const Nanos ended = card.time_of_mark(end->mark);
  return ended != 0
             ? set_output(millis, static_cast<double>(ended - card.time_of_mark(start->mark)) / 1e6)
             : Status::kNotReady;
}

Status cuGraphLaunch(GraphExec exec, Stream stream) {
  Nanos work = 0;
  std::map<Address, AllocationNode> live;
  for (const OpaqueGraphNode& node : exec->graph.nodes) {
    work += node.work;
    if (node.type != kAllocationNode && node.type != kFreeNode) continue;
    const Status status = locked([&](Process& process) {
      const AllocationNode& one =
          live.emplace(node.allocation.address, node.allocation).first->second;
      OpaquePool& pool = process.gpu(one.pool.location.id).for_graphs;
      if (node.type == kFreeNode) return set_output(&pool.used, pool.used - one.bytes);
      return process.grow(pool, one.bytes) ? Status::kSuccess : Status::kOutOfMemory;
    });
    if (status != Status::kSuccess) return status;
  }
  void* argument = &work;
  return run_kernel(stream, &argument);
}

Status cuGraphLaunch_ptsz(GraphExec exec, Stream stream) { return cuGraphLaunch(exec, stream); }

}  // namespace kerf::cuda
