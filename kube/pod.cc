#include "kube/pod.h"

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

#include <algorithm>

namespace vpa::kube {

PodView PodView::Read(Value object) {
  using Role = Container::Role;
  PodView pod = {.meta = ObjectMeta::Of(object),
                 .spec = object.Get(2, "spec"),
                 .status = object.Get(3, "status")};
  ptrdiff_t main = 0;
  pod.spec.ForEachField([&](const Field& field) {
    if (field.Is(2, "containers")) {
      pod.containers.insert(pod.containers.begin() + main++,
                            {field.Get(1, "name").String(), Role::kMain, field});
    } else if (field.Is(20, "initContainers")) {
      const bool sidecar = field.Get(24, "restartPolicy").String() == "Always";
      pod.containers.push_back(
          {field.Get(1, "name").String(), sidecar ? Role::kSidecar : Role::kInit, field});
    }
  });
  pod.status.ForEachField([&](const Field& field) {
    if (field.Is(1, "phase")) pod.phase = field.String();
    if (!field.Is(8, "containerStatuses") && !field.Is(10, "initContainerStatuses")) return;
    auto* const container =
        std::ranges::find(pod.containers, field.Get(1, "name").String(), &Container::name);
    if (container != pod.containers.end()) container->status = field;
  });
  return pod;
}

std::optional<std::string_view> PodView::ReasonOf(std::string_view type,
                                                  std::string_view state) const {
  std::optional<std::string_view> reason;
  status.ForEachField([&](const Field& field) {
    if (field.Is(2, "conditions") && field.Get(1, "type").String() == type &&
        field.Get(2, "status").String() == state) {
      reason = field.Get(5, "reason").String();
    }
  });
  return reason;
}

bool PodView::MemoryResizedSince(std::string_view container, absl::Time time) const {
  if (meta.Generation() == 1) return false;
  bool managed = false;
  bool resized = false;
  meta.value.ForEachField([&](const Field& field) {
    if (!field.Is(17, "managedFields")) return;
    managed = true;
    if (field.Get(8, "subresource").String() != "resize" || field.Get(4, "time").Time() < time)
      return;
    // In either encoding this is JSON, with a key "k:{...}" for each container that was changed.
    const Value fields = field.Get(7, "fieldsV1");
    const std::string text = absl::StrCat(fields.Json(), fields.Get(1, "Raw").String());
    for (const std::string_view part : absl::StrSplit(text, R"("k:{\"name\":\")")) {
      resized |=
          part.starts_with(absl::StrCat(container, "\\")) && absl::StrContains(part, "f:memory");
    }
  });
  return managed ? resized : meta.Generation() > 1;
}

}  // namespace vpa::kube
