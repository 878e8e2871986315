// The arithmetic keeps upstream's order of operations and truncations.
#include <algorithm>
#include <cmath>

#include "absl/strings/str_format.h"
#include "engine/guards/guards.h"

namespace vpa::engine::guards {
namespace {

using kube::Quantity;
using model::Amount;
using model::Resource;
using model::ToAmount;

template <typename Visit>
void ForEachResource(Advice& advice, Visit visit) {
  for (ContainerAdvice& container : advice.containers) {
    for (const Resource resource : model::kResources) {
      if (auto& own = container.resources[resource]) visit(container.name, resource, *own);
    }
  }
}

Amount RoundUp(Amount amount, int64_t step) {
  if (step <= 1) return amount;
  return static_cast<Amount>(std::ceil(static_cast<double>(amount) / static_cast<double>(step))) *
         step;
}

// Two decimals of the largest unit that fits. This changes the value, not only its spelling.
Quantity Humanize(Amount bytes) {
  if (bytes < 1024) return QuantityOf(model::kMemory, bytes);
  constexpr std::string_view kUnits[] = {"Ki", "Mi", "Gi", "Ti"};
  double value = static_cast<double>(bytes) / 1024;
  size_t unit = 0;
  for (; value >= 1024 && unit + 1 < std::size(kUnits); ++unit) value /= 1024;
  return *Quantity::Parse(absl::StrFormat("%.2f%s", value, kUnits[unit]));
}

}  // namespace

Amount FloorShare(Resource resource, const Options& options, size_t containers) {
  const Amount pod = ToAmount(resource == model::kCpu ? options.pod_min_millicores * 0.001 * 1000.0
                                                      : options.pod_min_memory_mib * 1024 * 1024);
  return ToAmount(static_cast<double>(pod) * (1.0 / static_cast<double>(containers)));
}

Quantity MaxFor(const ContainerPolicy& own, Resource resource, const Options& options) {
  return own.max_allowed[resource].value_or(options.max_allowed[resource].value_or(Quantity()));
}

void Floor(const Inputs& /*inputs*/, Advice& advice) {
  ForEachResource(advice, [](std::string_view, Resource resource, ResourceAdvice& own) {
    const Quantity floor = QuantityOf(resource, own.floor);
    Adjust(own, Step::kFloor, [&](const Quantity& value) { return std::max(value, floor); });
  });
}

void Round(const Inputs& inputs, Advice& advice) {
  ForEachResource(advice, [&](std::string_view, Resource resource, ResourceAdvice& own) {
    const bool humanize = resource == model::kMemory && inputs.options.humanize_memory;
    const int64_t step = inputs.options.round_to[resource];
    if (step <= 1 && !humanize) return;
    Adjust(own, Step::kRounding, [&](const Quantity& value) {
      const Amount rounded = RoundUp(AmountOf(resource, value), step);
      return humanize ? Humanize(rounded) : QuantityOf(resource, rounded);
    });
  });
}

void WholeCores(const Inputs& inputs, Advice& advice) {
  if (!inputs.options.allow_whole_cores) return;
  ForEachResource(advice, [&](std::string_view name, Resource resource, ResourceAdvice& own) {
    if (resource != model::kCpu || std::ranges::count(inputs.settings.whole_cores, name) == 0)
      return;
    Adjust(own, Step::kWholeCores,
           [](const Quantity& value) { return Quantity::FromUnits(value.Units()); });
  });
}

void MinAllowed(const Inputs& inputs, Advice& advice) {
  ForEachResource(advice, [&](std::string_view name, Resource resource, ResourceAdvice& own) {
    const std::optional<Quantity>& min = inputs.settings.For(name).min_allowed[resource];
    if (!min) return;
    Adjust(own, Step::kMinAllowed, [&](const Quantity& value) { return std::max(value, *min); });
  });
}

void MaxAllowed(const Inputs& inputs, Advice& advice) {
  ForEachResource(advice, [&](std::string_view name, Resource resource, ResourceAdvice& own) {
    const Quantity max = MaxFor(inputs.settings.For(name), resource, inputs.options);
    if (max.IsZero()) return;
    Adjust(own, Step::kMaxAllowed, [&](const Quantity& value) { return std::min(value, max); });
  });
}

}  // namespace vpa::engine::guards
