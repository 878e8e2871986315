#include "recommender/objects/eviction.h"

#include <optional>
#include <string>

#include "absl/strings/str_split.h"
#include "base/status.h"
#include "kube/object_meta.h"

namespace vpa::recommender {

absl::StatusOr<Eviction> ReadEviction(kube::Value event) {
  const kube::ObjectMeta meta = kube::ObjectMeta::Of(event);
  const kube::Value involved = event.Get(2, "involvedObject");
  Eviction eviction = {.ns = involved.Get(2, "namespace").String(),
                       .pod = involved.Get(3, "name").String()};
  const bool is_eviction =
      event.Get(3, "reason").String() == "Evicted" && involved.Get(1, "kind").String() == "Pod";
  const std::optional<absl::Time> time = meta.Created();
  using List = std::vector<std::string_view>;
  const List containers = absl::StrSplit(meta.Annotation("offending_containers"), ',');
  const List usages = absl::StrSplit(meta.Annotation("offending_containers_usage"), ',');
  List resources = absl::StrSplit(meta.Annotation("starved_resource"), ',');
  // A kubelet names the resource once, however many containers it blames.
  if (resources.size() == 1) resources = List(containers.size(), resources.front());
  RETURN_IF_ERROR(event.status());
  if (!is_eviction || !time || usages.size() != containers.size() ||
      resources.size() != containers.size()) {
    return eviction;
  }
  for (size_t i = 0; i < containers.size(); ++i) {
    const absl::StatusOr<kube::Quantity> usage = kube::Quantity::Parse(usages[i]);
    if (resources[i] != "memory" || !usage.ok()) continue;
    eviction.kills.push_back({std::string(containers[i]),
                              {.time = *time,
                               .id = model::EvictionId(*time),
                               .memory_bytes = usage->Units(),
                               .at_start = false}});
  }
  return eviction;
}

}  // namespace vpa::recommender
