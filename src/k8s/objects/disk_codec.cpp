#include "k8s/objects/disk_codec.h"

#include <algorithm>
#include <array>

#include "model/limits.h"

namespace kerf {
namespace {

enum class Sharing : std::uint8_t { kAlways, kIfReadOnly, kNever };

struct BuiltInDisk {
  std::string_view field;
  std::string_view id_field;
  std::string_view provisioner;
  std::string_view driver;
  Sharing sharing;
};

constexpr std::array kBuiltInDisks = {
    BuiltInDisk{"awsElasticBlockStore", "volumeID", "kubernetes.io/aws-ebs", "ebs.csi.aws.com",
                Sharing::kNever},
    BuiltInDisk{"gcePersistentDisk", "pdName", "kubernetes.io/gce-pd", "pd.csi.storage.gke.io",
                Sharing::kIfReadOnly},
    BuiltInDisk{"azureDisk", "diskURI", "kubernetes.io/azure-disk", "disk.csi.azure.com",
                Sharing::kAlways},
    BuiltInDisk{"cinder", "volumeID", "kubernetes.io/cinder", "cinder.csi.openstack.org",
                Sharing::kAlways},
    BuiltInDisk{"portworxVolume", "volumeID", "kubernetes.io/portworx-volume", "pxd.portworx.com",
                Sharing::kAlways},
    BuiltInDisk{"vsphereVolume", "volumePath", "kubernetes.io/vsphere-volume",
                "csi.vsphere.vmware.com", Sharing::kAlways},
    BuiltInDisk{"iscsi", "iqn", "kubernetes.io/iscsi", "", Sharing::kIfReadOnly},
};

}  // namespace

std::vector<Disk> decode_built_in_disks(const Json& source) {
  std::vector<Disk> disks;
  for (const BuiltInDisk& kind : kBuiltInDisks) {
    const Json disk = source[kind.field];
    if (!disk.exists()) continue;
    const bool shared = kind.sharing == Sharing::kAlways ||
                        (kind.sharing == Sharing::kIfReadOnly && disk["readOnly"].boolean());
    disks.push_back({std::string(kind.driver), disk[kind.id_field].text(), !shared});
  }
  // Two Ceph images are the same if they have a monitor in common.
  const Json ceph = source["rbd"];
  if (!ceph.exists()) return disks;
  // The names are copied for each monitor, so long ones are compared by their beginnings.
  const std::string image = fmt::format("{}/{}", ceph["pool"].text().substr(0, kMaxNameBytes),
                                        ceph["image"].text().substr(0, kMaxNameBytes));
  const bool is_exclusive = !ceph["readOnly"].boolean();
  for (const std::string& monitor : ceph["monitors"].texts()) {
    disks.push_back({"", fmt::format("{}/{}", monitor, image), is_exclusive});
  }
  return disks;
}

std::string driver_of_provisioner(const std::string& provisioner) {
  const auto* kind = std::ranges::find(kBuiltInDisks, provisioner, &BuiltInDisk::provisioner);
  return kind != kBuiltInDisks.end() ? std::string(kind->driver) : provisioner;
}

}  // namespace kerf
