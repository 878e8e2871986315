// Nodes that do not exist yet. Internal to the analysis.
#pragma once

#include <string>
#include <vector>

#include "capacity/analysis.h"

namespace vpa::capacity {

// Like `model`, under another name.
Node NodeLike(const Node& model, const std::string& name);

// What a priced instance type is known by.
struct InstanceType {
  TypePrice price;
  bool spot = false;
  const Node* example = nullptr;  // one of that type, if the cluster has any
};

// False for a reservation, and for an estimate beside real prices.
bool HasComparablePrice(const Analysis& analysis, const NodeResult& result);
// The types that have a price and a size, from the table and from the cluster's nodes.
std::vector<InstanceType> PricedTypes(const Analysis& analysis);

// Like `model`, but of that type. With no example to go by, it reserves for the system what the
// model does, or the same share if that is more.
Node NodeOfType(const Node& model, const InstanceType& type);

// By its label, or else by the name of its type.
std::string_view ArchOf(const Node& node);

}  // namespace vpa::capacity
