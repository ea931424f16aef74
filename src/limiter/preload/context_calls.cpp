// Intercepts the calls that end a context. The driver frees a context's memory and events with it,
// so the memory is refunded and the pacer drops its events.

#include "limiter/preload/charging.h"

namespace kerf::cuda {

using namespace limit;

namespace {

Status destroy_context(Context context, Status (*destroy)(Context)) {
  if (context != nullptr) Tenant::get().stop_timing_in(context);
  const Status status = destroy(context);
  if (ok(status) && context != nullptr) Tenant::get().holdings().refund_all_of(context);
  return status;
}

// A reset always frees the primary context's memory. A release does so only if it drops the last
// reference.
Status release_primary_context(Device device, Status (*release)(Device), bool always_resets) {
  Tenant& tenant = Tenant::get();
  const Context context = tenant.primary_context(device);
  if (context == nullptr) return release(device);
  tenant.stop_timing_in(context);
  const Status status = release(device);
  unsigned flags = 0;
  int is_active = 1;
  driver().cuDevicePrimaryCtxGetState(device, &flags, &is_active);
  if (ok(status) && (always_resets || is_active == 0)) tenant.holdings().refund_all_of(context);
  return status;
}

}  // namespace

Status cuCtxDestroy(Context context) { return destroy_context(context, driver().cuCtxDestroy); }
Status cuCtxDestroy_v2(Context context) {
  return destroy_context(context, driver().cuCtxDestroy_v2);
}

Status cuDevicePrimaryCtxRetain(Context* context, Device device) {
  const Status status = driver().cuDevicePrimaryCtxRetain(context, device);
  if (ok(status)) Tenant::get().set_primary_context(device, *context);
  return status;
}

Status cuDevicePrimaryCtxRelease(Device device) {
  return release_primary_context(device, driver().cuDevicePrimaryCtxRelease, false);
}
Status cuDevicePrimaryCtxRelease_v2(Device device) {
  return release_primary_context(device, driver().cuDevicePrimaryCtxRelease_v2, false);
}
Status cuDevicePrimaryCtxReset(Device device) {
  return release_primary_context(device, driver().cuDevicePrimaryCtxReset, true);
}
Status cuDevicePrimaryCtxReset_v2(Device device) {
  return release_primary_context(device, driver().cuDevicePrimaryCtxReset_v2, true);
}

}  // namespace kerf::cuda
