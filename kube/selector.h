// Label selectors.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/interned.h"
#include "kube/labels.h"
#include "kube/value.h"

namespace vpa::kube {

// Requirements that must all hold. With none, it matches everything.
class Selector {
 public:
  Selector() = default;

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
      absl::FunctionRef<void(std::string_view key, std::span<const std::string_view> values)> visit)
      const;
  // Visits the key of each requirement.
  void ForEachKey(absl::FunctionRef<void(std::string_view key)> visit) const;
  // Sorted, and accepted by Parse.
  std::string ToString() const;

  // Whether they have the same requirements in the same order.
  friend bool operator==(const Selector&, const Selector&) = default;

 private:
  explicit Selector(std::string_view packed) : packed_(packed) {}

  // For each requirement: its operator's byte, its key, NUL, its sorted values each followed by a
  // comma, and NUL. No valid key or value has either.
  Interned packed_;
};

}  // namespace vpa::kube
