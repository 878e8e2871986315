// What a cluster's nodes cost, and will cost. Plain data; every amount is for a month.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/json.h"
#include "capacity/prices.h"

namespace vpa::capacity {

// Results come in pairs.
enum Scenario : uint8_t { kToday, kRightSized };
inline constexpr std::array<Scenario, 2> kScenarios = {kToday, kRightSized};
inline constexpr std::array<std::string_view, 2> kScenarioKeys = {"today", "right_sized"};

struct Cost {
  static Cost OfNode(double hourly) { return {1, hourly * kHoursInMonth}; }

  void Add(const Cost& more, int times = 1) {
    nodes += times * more.nodes;
    monthly += times * more.monthly;
  }

  int64_t nodes = 0;
  double monthly = 0;
};

// Of one pool, or of all.
struct Costs {
  // Negative if it costs more. The nodes that today's peak adds run for an unknown part of the
  // month, so needing fewer of those counts for nothing.
  double Saving(Scenario scenario) const;

  Cost now;
  std::array<Cost, 2> after;
  // Right-sized and with other instance types, if that is cheaper.
  std::optional<Cost> mix;
  std::map<std::string, int64_t> mix_types;  // a pool's nodes, by instance type
};

// A change that would free more nodes, once the pods are right-sized.
struct Suggestion {
  std::string change;  // a sentence
  Cost frees;
};

struct Bill {
  std::string currency;
  std::array<int64_t, kPriceSourceNames.size()> priced_by = {};  // nodes, by PriceSource
  double core_hour = 0;
  double gib_hour = 0;
  std::string sizes;  // their name
  Costs total;
  std::map<std::string, Costs> pools;  // "" has the nodes in no pool
  std::vector<Suggestion> suggestions;
  // By scenario, at least so many fit no node. What they would cost is not counted.
  std::array<int64_t, 2> unplaced_pods = {};
};

// docs/capacity.md describes it.
Json ToJson(const Bill& bill);

}  // namespace vpa::capacity
