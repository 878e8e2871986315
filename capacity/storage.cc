#include "capacity/storage.h"

#include <string_view>

namespace vpa::capacity {
namespace {

// The scheduler counts these built-in sources against the drivers that have replaced them.
constexpr struct {
  int number;
  std::string_view name;
  std::string_view driver;
} kMigrated[] = {{1, "gcePersistentDisk", "pd.csi.storage.gke.io"},
                 {2, "awsElasticBlockStore", "ebs.csi.aws.com"},
                 {8, "cinder", "cinder.csi.openstack.org"},
                 {16, "azureDisk", "disk.csi.azure.com"},
                 {18, "portworxVolume", "pxd.portworx.com"}};

}  // namespace

Claim Claim::Read(kube::Value object) {
  return {std::string(object.Get(2, "spec").Get(3, "volumeName").String())};
}

Volume Volume::Read(kube::Value object) {
  Volume volume = {.rules = std::make_shared<NodeRules>(NodeRules::OfVolume(object)),
                   .one_node = true};
  const kube::Value spec = object.Get(2, "spec");
  spec.ForEachField([&](const kube::Field& field) {
    if (field.Is(3, "accessModes") && field.String().ends_with("Many")) volume.one_node = false;
  });
  // JSON has the source inline.
  const kube::Value nested = spec.Get(2, "persistentVolumeSource");
  const kube::Value source = nested.present() ? nested : spec;
  volume.driver = source.Get(22, "csi").Get(1, "driver").String();
  volume.needs_driver = !volume.driver.empty();
  for (const auto& [number, name, driver] : kMigrated) {
    if (source.Get(number, name).present()) volume.driver = driver;
  }
  volume.on_unknown_node = source.Get(3, "hostPath").present() && *volume.rules == NodeRules();
  return volume;
}

CsiNode CsiNode::Read(kube::Value object) {
  CsiNode node;
  object.Get(2, "spec").ForEachField([&](const kube::Field& driver) {
    if (!driver.Is(1, "drivers")) return;
    const kube::Value count = driver.Get(4, "allocatable").Get(1, "count");
    node.limits.emplace(driver.Get(1, "name").String(), count.present() ? count.Int() : INT64_MAX);
  });
  return node;
}

}  // namespace vpa::capacity
