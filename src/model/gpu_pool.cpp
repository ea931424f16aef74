#include "model/gpu_pool.h"

namespace kerf {
namespace {

constexpr std::string_view kStoredClaims = "/claims";
constexpr std::string_view kStoredShares = "/shares";
constexpr std::string_view kStoredMigPrefix = "/mig-";
constexpr std::string_view kStoredAmdPrefix = "/amd:";

}  // namespace

std::string GpuPool::stored_form() const {
  if (vendor_ == GpuVendor::kAmd) {
    return std::string(kStoredAmdPrefix) + of_vendor(GpuVendor::kNvidia).stored_form();
  }
  if (is_claims()) return std::string(kStoredClaims);
  if (is_shares()) return std::string(kStoredShares);
  return is_mig_profile() ? std::string(kStoredMigPrefix) + name_ : name_;
}

GpuPool GpuPool::from_stored_form(std::string_view text) {
  const bool is_amd = text.starts_with(kStoredAmdPrefix);
  if (is_amd) text.remove_prefix(kStoredAmdPrefix.size());
  GpuPool pool = model(text);
  if (text == kStoredClaims) pool = claims();
  if (text == kStoredShares) pool = shares();
  if (text.starts_with(kStoredMigPrefix)) pool = mig_profile(text.substr(kStoredMigPrefix.size()));
  return is_amd ? pool.of_vendor(GpuVendor::kAmd) : pool;
}

}  // namespace kerf
