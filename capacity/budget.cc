#include "capacity/budget.h"

#include <algorithm>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "kube/object_meta.h"

namespace vpa::capacity {
namespace {

int64_t Bounded(int64_t count) { return std::clamp<int64_t>(count, 0, 1 << 30); }

std::optional<Budget::Amount> ReadAmount(kube::Value value) {
  if (!value.present()) return std::nullopt;
  // Protobuf has it as a message, which has no JSON text.
  const std::string json = value.Json();
  const bool is_message = json == "null";
  if (is_message ? value.Get(1, "type").Int() == 0 : !json.starts_with('"'))
    return Budget::Amount{Bounded((is_message ? value.Get(2, "intVal") : value).Int())};
  std::string_view text = (is_message ? value.Get(3, "strVal") : value).String();
  const bool percent = absl::ConsumeSuffix(&text, "%");
  int64_t number = 0;
  if (!absl::SimpleAtoi(text, &number)) return std::nullopt;
  return Budget::Amount{Bounded(number), percent};
}

}  // namespace

Budget Budget::Read(kube::Value object) {
  const kube::Value spec = object.Get(2, "spec");
  const kube::Value status = object.Get(3, "status");
  Budget budget = {.ns = std::string(kube::ObjectMeta::Of(object).ns),
                   .min_available = ReadAmount(spec.Get(1, "minAvailable")),
                   .max_unavailable = ReadAmount(spec.Get(3, "maxUnavailable")),
                   .disruptions_allowed = status.Get(3, "disruptionsAllowed").Int(),
                   .expected_pods = Bounded(status.Get(6, "expectedPods").Int())};
  status.ForEachField([&](const kube::Field& field) {
    budget.broken |= field.Is(7, "conditions") && field.Get(5, "reason").String() == "SyncFailed";
  });
  if (const kube::Value selector = spec.Get(2, "selector"); selector.present()) {
    // One that cannot be read may cover any pod.
    budget.selector = kube::Selector::Read(selector).value_or(kube::Selector());
  }
  return budget;
}

bool Budget::EverAllows(int64_t present, int64_t planned) const {
  if (broken) return false;
  if (disruptions_allowed > 0 && planned >= present) return true;
  const int64_t pods = (expected_pods > 0 ? expected_pods : present) + planned - present;
  if (max_unavailable) return max_unavailable->Of(pods) > 0;
  return min_available ? pods > min_available->Of(pods) : disruptions_allowed > 0;
}

}  // namespace vpa::capacity
