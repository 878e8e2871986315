#include "engine/guards/safety.h"

#include <algorithm>
#include <cmath>

#include "absl/numeric/int128.h"

namespace vpa::engine::guards {

using model::Amount;

Amount Times(Amount amount, double factor) {
  return model::ToAmount(std::ceil(static_cast<double>(amount) * factor));
}

bool Sizing::Raise(Step step, Amount wanted, Amount urgent) {
  least = std::max(least, std::min(urgent, wanted));
  lower = std::max(lower, least);
  if (most > 0) most = std::max(most, wanted);
  if (wanted <= target) return false;
  target = wanted;
  upper = std::max(upper, target);
  decided_by = step;
  guard = {step, target};
  return true;
}

void Sizing::Lower(Step step, Amount cap) {
  if (cap >= target) return;
  target = most = cap;
  least = std::min(least, cap);
  lower = std::min(lower, cap);
  decided_by = step;
  guard = {step, target};
}

// In whole numbers, so that the present limit gives exactly the present request.
Amount Draft::RequestFor(model::Resource resource, Amount limit) const {
  const absl::int128 present = size().limit[resource];
  const absl::int128 request =
      (absl::int128(limit) * size().request[resource] + present - 1) / present;
  return static_cast<Amount>(std::min<absl::int128>(request, model::kMaxAmount));
}

}  // namespace vpa::engine::guards
