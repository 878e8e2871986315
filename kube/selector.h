// Label selectors.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kube/labels.h"
#include "kube/value.h"

namespace vpa::kube {

// Requirements that must all hold. With none, it matches everything.
class Selector {
 public:
  // "app=web,tier in (a,b),!canary".
  static absl::StatusOr<Selector> Parse(std::string_view text);
  // A LabelSelector object. An absent one matches nothing, so check for that first.
  static absl::StatusOr<Selector> Read(Value selector);
  // Matches the sets that contain `labels`.
  static absl::StatusOr<Selector> Containing(const Labels& labels);

  bool Matches(const Labels& labels) const;
  // Visits labels that every match must have.
  void ForEachRequiredLabel(
      absl::FunctionRef<void(std::string_view key, std::string_view value)> visit) const;
  // Visits the keys that every match must have, with the values that will do; none if any may.
  void ForEachNeededKey(
      absl::FunctionRef<void(std::string_view key, std::span<const std::string> values)> visit)
      const;
  // Visits the key of each requirement.
  void ForEachKey(absl::FunctionRef<void(std::string_view key)> visit) const;
  // Sorted, and accepted by Parse.
  std::string ToString() const;

 private:
  enum class Operator : uint8_t { kIn, kNotIn, kExists, kAbsent, kGreater, kLess };
  struct Requirement {
    std::string key;
    Operator op;
    std::vector<std::string> values;  // sorted

    bool Matches(std::optional<std::string_view> value) const;
    std::string ToString() const;
  };

  absl::Status Add(Requirement requirement);
  absl::Status ParseRequirement(std::string_view& text);

  std::vector<Requirement> requirements_;
};

}  // namespace vpa::kube
