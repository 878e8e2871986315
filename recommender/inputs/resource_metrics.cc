#include "recommender/inputs/resource_metrics.h"

#include <algorithm>

#include "absl/container/inlined_vector.h"
#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "kube/object_meta.h"
#include "kube/path.h"

namespace vpa::recommender {
namespace {

using kube::Field;

struct ContainerUsage {
  std::string_view name;
  model::Reading usage = {};
};

ContainerUsage ReadContainer(const kube::Value& value) {
  ContainerUsage container;
  value.ForEachField([&](const Field& field) {
    if (field.Is(1, "name")) container.name = field.String();
    if (!field.Is(2, "usage")) return;
    field.ForEachEntry([&](std::string_view name, const kube::Value& amount) {
      if (name == "cpu") container.usage[model::kCpu] = amount.ToQuantity().Nanos();
      if (name == "memory") container.usage[model::kMemory] = amount.ToQuantity().Units();
    });
  });
  return container;
}

absl::Status WithFix(const absl::Status& status) {
  std::string_view fix;
  if (absl::IsNotFound(status)) fix = "; install metrics-server";
  if (absl::IsUnavailable(status)) fix = "; check that metrics-server is running";
  if (absl::IsPermissionDenied(status)) fix = "; grant list on pods.metrics.k8s.io";
  return {status.code(), absl::StrCat(status.message(), fix)};
}

}  // namespace

void ResourceMetrics::Fetch(absl::AnyInvocable<void(absl::Status)> done) {
  ++stats().attempts;
  request_ = client_.List(
      {.path = kube::CollectionPath("metrics.k8s.io/v1beta1", "pods", options_.ns),
       .page_size = 0,
       .timeout = std::max(options_.interval, absl::Minutes(1)),
       .throttle = false},
      [this, now = client_.loop().clock().WallTime()](const absl::StatusOr<kube::Value>& item) {
        const absl::Status status = item.ok() ? Add(*item, now) : item.status();
        if (status.ok()) return;
        ++stats().rejected;
        LOG_EVERY_N_SEC(WARNING, 60) << "Skipped a pod's metrics: " << status.message();
      },
      [this, done = std::move(done)](const absl::StatusOr<std::string>& result) mutable {
        if (!result.ok()) ++stats().failures;
        done(WithFix(result.status()));
      });
}

absl::Status ResourceMetrics::Add(kube::Value metrics, absl::Time now) {
  kube::ObjectMeta meta;
  std::optional<absl::Time> time;
  absl::InlinedVector<ContainerUsage, 8> containers;
  metrics.ForEachField([&](const Field& field) {
    if (field.Is(1, "metadata")) meta = kube::ObjectMeta::Read(field);
    if (field.Is(2, "timestamp")) time = field.Time();
    if (field.Is(4, "containers")) containers.push_back(ReadContainer(field));
  });
  absl::Status status = metrics.status();
  if (!time) status.Update(absl::InvalidArgumentError("it has no timestamp"));
  if (!status.ok()) return WithContext(meta.FullName(), status);
  TrackedPod* const pod = cluster_.FindPod(meta.ns, meta.name);
  for (const auto& [name, usage] : containers) AddSample(pod, name, *time, usage, now);
  return absl::OkStatus();
}

}  // namespace vpa::recommender
