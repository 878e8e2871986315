#include "capacity/prices.h"

#include "absl/strings/ascii.h"

namespace vpa::capacity {

Price PriceList::Of(const Node& node) const {
  const std::string type = absl::AsciiStrToLower(node.InstanceType());
  if (const auto row = table.find({type, node.IsSpot()}); row != table.end())
    return {row->second.hourly, PriceSource::kTable};
  if (const auto own = by_node.find(node.name); own != by_node.end())
    return {own->second, PriceSource::kOpenCost};
  if (const auto row = table.find({type, false}); row != table.end())
    return {row->second.hourly, PriceSource::kTable};
  return {static_cast<double>(node.capacity.cpu) / 1000 * core_hour +
              static_cast<double>(node.capacity.memory) / (1 << 30) * gib_hour,
          rates_given ? PriceSource::kFlags : PriceSource::kDefault};
}

}  // namespace vpa::capacity
