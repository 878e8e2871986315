// The two sets of annotations that tell the autoscaler what an empty pool's nodes would offer:
// upstream's and OpenShift's.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "capacity/machineset.h"
#include "capacity/node.h"

namespace vpa::capacity {

struct Finding {
  enum class Kind : uint8_t {
    kMissing,     // repaired from the other set
    kMismatch,    // repaired from upstream's set
    kMalformed,   // left alone, and so is its counterpart
    kIncomplete,  // nothing says what the value should be
  };
  static constexpr std::array<std::string_view, 4> kKindNames = {"missing", "mismatch", "malformed",
                                                                 "incomplete"};
  std::string_view kind_name() const { return kKindNames[static_cast<size_t>(kind)]; }
  friend bool operator==(const Finding&, const Finding&) = default;

  Kind kind;
  std::string key;
  std::string found;
  std::string repair;  // empty if there is none
  std::string message;
};

// What is amiss. Once the repairs are made, a second look finds none to make.
std::vector<Finding> CheckAnnotations(const Annotations& annotations);
Annotations Repairs(const std::vector<Finding>& findings);

// The node that the autoscaler expects of `set`. Nothing if the annotations do not describe one.
std::optional<Node> TemplateNode(const MachineSet& set);

}  // namespace vpa::capacity
