#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>

#include "model/gpu_vendor.h"

namespace kerf {

// A way in which a GPU can be requested. A node offers each GPU in some pools, and a pod requests
// from one. Each Kubernetes resource name for GPUs stands for one pool; see pool_of_resource().
class GpuPool {
 public:
  enum class Kind : std::uint8_t {
    kAnyModel,    // Whole GPUs of any model: nvidia.com/gpu or amd.com/gpu.
    kClaims,      // GPUs that a DRA driver publishes. The engine puts pods with claims here.
    kMigProfile,  // MIG instances of one profile, such as nvidia.com/mig-1g.5gb.
    kShares,      // Fractions of GPUs: kerf.dev/gpu-milli.
    kModel,       // Whole GPUs of one model, such as nvidia.com/gpu-t4.
  };

  // Whole NVIDIA GPUs of any model.
  GpuPool() = default;

  static GpuPool claims() { return {Kind::kClaims, ""}; }
  static GpuPool shares() { return {Kind::kShares, ""}; }
  static GpuPool mig_profile(std::string_view profile) { return {Kind::kMigProfile, profile}; }
  // An empty name means any model.
  static GpuPool model(std::string_view name) {
    return {name.empty() ? Kind::kAnyModel : Kind::kModel, name};
  }

  // This pool among the GPUs of another vendor. The functions above give NVIDIA's.
  GpuPool of_vendor(GpuVendor vendor) const {
    GpuPool pool = *this;
    pool.vendor_ = vendor;
    return pool;
  }
  // Whole GPUs of any model of this pool's vendor.
  GpuPool of_any_model() const { return GpuPool().of_vendor(vendor_); }
  GpuVendor vendor() const { return vendor_; }

  bool is_any_model() const { return kind_ == Kind::kAnyModel; }
  bool is_claims() const { return kind_ == Kind::kClaims; }
  bool is_mig_profile() const { return kind_ == Kind::kMigProfile; }
  bool is_shares() const { return kind_ == Kind::kShares; }
  bool is_model() const { return kind_ == Kind::kModel; }

  // The model or the MIG profile. It is empty for the other kinds.
  const std::string& name() const { return name_; }

  // The form in snapshots, journals and the learned mix: "", "/claims", "/mig-PROFILE", "/shares",
  // or a model's name. AMD's pools have "/amd:" before that.
  std::string stored_form() const;
  static GpuPool from_stored_form(std::string_view text);

  auto operator<=>(const GpuPool&) const = default;

  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const GpuPool& pool) {
    return Hash::combine(std::move(hash), pool.kind_, pool.vendor_, pool.name_);
  }

 private:
  GpuPool(Kind kind, std::string_view name) : kind_(kind), name_(name) {}

  Kind kind_ = Kind::kAnyModel;
  GpuVendor vendor_ = GpuVendor::kNvidia;
  std::string name_;
};

}  // namespace kerf
