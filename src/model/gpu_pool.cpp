#include "model/gpu_pool.h"

namespace kerf {
namespace {

constexpr std::string_view kStoredClaims = "/claims";
constexpr std::string_view kStoredShares = "/shares";
constexpr std::string_view kStoredMigPrefix = "/mig-";

}  // namespace

std::string GpuPool::stored_form() const {
  if (is_claims()) return std::string(kStoredClaims);
  if (is_shares()) return std::string(kStoredShares);
  return is_mig_profile() ? std::string(kStoredMigPrefix) + name_ : name_;
}

GpuPool GpuPool::from_stored_form(std::string_view text) {
  if (text == kStoredClaims) return claims();
  if (text == kStoredShares) return shares();
  if (text.starts_with(kStoredMigPrefix)) return mig_profile(text.substr(kStoredMigPrefix.size()));
  return model(text);
}

}  // namespace kerf
