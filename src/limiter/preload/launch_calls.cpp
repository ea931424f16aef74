// Intercepts the launches of kernels and graphs, and paces them; see pacer.h. Only the first launch
// of a batch calls the pacer. The others just decrement a thread-local counter.

#include "limiter/preload/driver.h"
#include "limiter/preload/tenant.h"

namespace kerf::cuda {

using namespace limit;

namespace {

// The number of launches left in this thread's current batch.
template <Work kWork>
int& launches_left() {
  [[gnu::tls_model("initial-exec")]] static constinit thread_local int left = 0;
  return left;
}

template <Work kWork, typename Launch>
[[gnu::noinline]] Status first_of_a_batch(Stream stream, const Launch& launch) {
  Share* share = Tenant::get().current_share();
  Context context = nullptr;
  if (share == nullptr || share->account.terms().pacing == Pacing::kOff || is_capturing(stream) ||
      !ok(driver().cuCtxGetCurrent(&context))) {
    launches_left<kWork>() = 0;
    return launch();
  }
  const Pacer::Batch batch = share->pacer.await_batch(kWork, context, stream);
  launches_left<kWork>() = batch.launches - 1;
  const Status status = launch();
  share->pacer.launched(batch, stream);
  return status;
}

template <Work kWork = Work::kKernel, typename... Arguments>
Status paced(Stream stream, Status (*real)(Arguments...), Arguments... arguments) {
  if (launches_left<kWork>()-- > 0) return real(arguments...);
  return first_of_a_batch<kWork>(stream, [&] { return real(arguments...); });
}

Stream stream_of(const LaunchConfig* config) {
  return config != nullptr ? config->stream : nullptr;
}

}  // namespace

Status cuLaunchKernel(Function kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                      unsigned by, unsigned bz, unsigned shared, Stream stream, void** arguments,
                      void** extra) {
  return paced(stream, driver().cuLaunchKernel, kernel, gx, gy, gz, bx, by, bz, shared, stream,
               arguments, extra);
}

Status cuLaunchKernel_ptsz(Function kernel, unsigned gx, unsigned gy, unsigned gz, unsigned bx,
                           unsigned by, unsigned bz, unsigned shared, Stream stream,
                           void** arguments, void** extra) {
  return paced(per_thread(stream), driver().cuLaunchKernel_ptsz, kernel, gx, gy, gz, bx, by, bz,
               shared, stream, arguments, extra);
}

Status cuLaunchKernelEx(const LaunchConfig* config, Function kernel, void** arguments,
                        void** extra) {
  return paced(stream_of(config), driver().cuLaunchKernelEx, config, kernel, arguments, extra);
}

Status cuLaunchKernelEx_ptsz(const LaunchConfig* config, Function kernel, void** arguments,
                             void** extra) {
  return paced(per_thread(stream_of(config)), driver().cuLaunchKernelEx_ptsz, config, kernel,
               arguments, extra);
}

Status cuLaunchCooperativeKernel(Function kernel, unsigned gx, unsigned gy, unsigned gz,
                                 unsigned bx, unsigned by, unsigned bz, unsigned shared,
                                 Stream stream, void** arguments) {
  return paced(stream, driver().cuLaunchCooperativeKernel, kernel, gx, gy, gz, bx, by, bz, shared,
               stream, arguments);
}

Status cuLaunchCooperativeKernel_ptsz(Function kernel, unsigned gx, unsigned gy, unsigned gz,
                                      unsigned bx, unsigned by, unsigned bz, unsigned shared,
                                      Stream stream, void** arguments) {
  return paced(per_thread(stream), driver().cuLaunchCooperativeKernel_ptsz, kernel, gx, gy, gz, bx,
               by, bz, shared, stream, arguments);
}

Status cuLaunchCooperativeKernelMultiDevice(DeviceLaunch* launches, unsigned count,
                                            unsigned flags) {
  return paced(launches != nullptr && count > 0 ? launches->stream : nullptr,
               driver().cuLaunchCooperativeKernelMultiDevice, launches, count, flags);
}

Status cuLaunch(Function kernel) { return paced(nullptr, driver().cuLaunch, kernel); }

Status cuLaunchGrid(Function kernel, int width, int height) {
  return paced(nullptr, driver().cuLaunchGrid, kernel, width, height);
}

Status cuLaunchGridAsync(Function kernel, int width, int height, Stream stream) {
  return paced(stream, driver().cuLaunchGridAsync, kernel, width, height, stream);
}

Status cuGraphLaunch(GraphExec graph, Stream stream) {
  return paced<Work::kGraph>(stream, driver().cuGraphLaunch, graph, stream);
}

Status cuGraphLaunch_ptsz(GraphExec graph, Stream stream) {
  return paced<Work::kGraph>(per_thread(stream), driver().cuGraphLaunch_ptsz, graph, stream);
}

}  // namespace kerf::cuda
