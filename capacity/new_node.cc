#include "capacity/new_node.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"

namespace vpa::capacity {
namespace {

using LabelMap = std::map<std::string, std::string, std::less<>>;

constexpr std::string_view kAwsPrefixes[] = {"karpenter.k8s.aws/instance-",
                                             "eks.amazonaws.com/instance-"};

LabelMap Unpack(const kube::Labels& labels) {
  LabelMap map;
  labels.ForEach([&](std::string_view key, std::string_view value) { map.emplace(key, value); });
  return map;
}

kube::Labels Pack(const LabelMap& map) { return kube::Labels({map.begin(), map.end()}); }

bool DescribesType(std::string_view key) {
  return absl::StrContains(key, "/instance-") || absl::StrContains(key, "/sku-") ||
         key.ends_with("/machine-family") || key.ends_with("/arch");
}

// By the clouds' names: m7g.large, Standard_D4ps_v5 and t2a-standard-4 are Arm's.
std::string_view ArchByName(std::string_view type) {
  const size_t digit = std::min(type.find_first_of("0123456789"), type.size());
  std::string_view features =
      type.substr(std::min(type.find_first_not_of("0123456789", digit), type.size()));
  features = features.substr(0, features.find_first_of("._-"));
  const bool arm =
      absl::StrContains(type, '.') ? features.starts_with('g') || type.starts_with("a1.")
      : absl::StartsWithIgnoreCase(type, "Standard_") ? absl::StrContains(features, 'p')
                                                      : features == "a";
  return arm ? "arm64" : "amd64";
}

// NodePools on AWS choose types by these. "m5a.large" is of category m, generation 5, family m5a.
void AddAwsLabels(const TypePrice& type, LabelMap& labels) {
  const std::string& name = type.name;
  const size_t dot = name.find('.');
  const size_t digit = name.find_first_of("0123456789");
  if (dot == std::string::npos || digit > dot) return;
  const std::pair<std::string_view, std::string> facts[] = {
      {"category", name.substr(0, digit)},
      {"generation", name.substr(digit, 1)},
      {"family", name.substr(0, dot)},
      {"size", name.substr(dot + 1)},
      {"cpu", absl::StrCat(type.capacity.cpu / 1000)},
      {"memory", absl::StrCat(type.capacity.memory >> 20)}};
  for (const std::string_view prefix : kAwsPrefixes) {
    for (const auto& [key, value] : facts) labels.try_emplace(absl::StrCat(prefix, key), value);
  }
}

Resources AllocatableOf(const Resources& capacity, const Node& model) {
  Resources allocatable = model.allocatable;
  for (int64_t Resources::* resource : {&Resources::cpu, &Resources::memory}) {
    const double scale = Utilization::Ratio(capacity.*resource, model.capacity.*resource);
    const auto reserved = static_cast<double>(model.capacity.*resource - allocatable.*resource);
    const double left = static_cast<double>(capacity.*resource) - reserved * std::max(scale, 1.0);
    allocatable.*resource = std::llround(std::max(left, 0.0));
  }
  // A smaller node may have fewer addresses for pods and a smaller disk, and has no devices.
  const double share = std::min({Utilization::Ratio(capacity.cpu, model.capacity.cpu),
                                 Utilization::Ratio(capacity.memory, model.capacity.memory), 1.0});
  const auto scaled = [&](int64_t amount) {
    return static_cast<int64_t>(static_cast<double>(amount) * share);
  };
  allocatable.pods = capacity.pods > 0 ? capacity.pods : scaled(allocatable.pods);
  allocatable.others = {{"ephemeral-storage", scaled(allocatable.Get("ephemeral-storage"))}};
  return allocatable;
}

}  // namespace

Node NodeLike(const Node& model, const std::string& name) {
  Node node = model;
  LabelMap labels = Unpack(model.labels);
  // Any label whose value is the node's own name marks a domain of one node.
  for (auto& [key, value] : labels) {
    if (key == kHostLabel || value == model.name) value = name;
  }
  node.name = name;
  node.labels = Pack(labels);
  return node;
}

bool HasComparablePrice(const Analysis& analysis, const NodeResult& result) {
  const PriceList& prices = analysis.options.prices;
  return (result.price.source <= PriceSource::kOpenCost ||
          (prices.table.empty() && prices.by_node.empty())) &&
         result.node->labels.Find("karpenter.sh/capacity-type") != "reserved";
}

std::vector<InstanceType> PricedTypes(const Analysis& analysis) {
  std::map<PriceTable::key_type, InstanceType> types;
  std::map<std::string, const Node*> examples;
  for (const NodeResult& result : analysis.nodes) {
    const Node& node = *result.node;
    const std::string name = absl::AsciiStrToLower(node.InstanceType());
    if (name.empty() || result.state != NodeState::kReady) continue;
    examples.try_emplace(name, &node);
    if (!HasComparablePrice(analysis, result)) continue;
    // Spot prices differ by zone and hour, so the highest counts.
    InstanceType& type = types[{name, node.IsSpot()}];
    type.price.hourly = std::max(type.price.hourly, result.price.hourly);
  }
  for (const auto& [key, row] : analysis.options.prices.table) types[key].price = row;
  std::vector<InstanceType> priced;
  for (auto& [key, type] : types) {
    type.spot = key.second;
    if (const auto example = examples.find(key.first); example != examples.end()) {
      type.example = example->second;
      type.price.name = type.example->InstanceType();
      type.price.capacity = type.example->capacity;
    }
    if (type.price.capacity.cpu > 0 && type.price.capacity.memory > 0) priced.push_back(type);
  }
  return priced;
}

Node NodeOfType(const Node& model, const InstanceType& type) {
  if (type.price.name == model.InstanceType()) return model;
  Node node = model;
  LabelMap labels = Unpack(model.labels);
  std::erase_if(labels, [](const auto& own) { return DescribesType(own.first); });
  if (type.example != nullptr) {
    type.example->labels.ForEach([&](std::string_view key, std::string_view value) {
      if (DescribesType(key)) labels.emplace(key, value);
    });
  }
  labels.try_emplace(std::string(kTypeLabel), type.price.name);
  labels.try_emplace(std::string(kOldTypeLabel), type.price.name);
  labels.try_emplace(std::string(kArchLabel),
                     type.price.arch.empty() ? ArchByName(type.price.name) : type.price.arch);
  AddAwsLabels(type.price, labels);
  node.labels = Pack(labels);
  node.capacity = type.price.capacity;
  node.allocatable =
      type.example != nullptr ? type.example->allocatable : AllocatableOf(node.capacity, model);
  return node;
}

std::string_view ArchOf(const Node& node) {
  return node.labels.Find(kArchLabel).value_or(ArchByName(node.InstanceType()));
}

}  // namespace vpa::capacity
