// Label sets and label selectors.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kube/value.h"

namespace vpa::kube {

// An immutable set of labels, packed into one string.
class Labels {
 public:
  using Pair = std::pair<std::string_view, std::string_view>;

  Labels() = default;
  // Keys must be distinct. A pair with a NUL byte, which no valid label has, is left out.
  explicit Labels(std::vector<Pair> pairs);
  // The map that is the field `number` or `name` of `parent`.
  static Labels Read(Value parent, int number, std::string_view name);

  std::optional<std::string_view> Find(std::string_view key) const;
  // In order of key.
  void ForEach(absl::FunctionRef<void(std::string_view key, std::string_view value)> visit) const;
  // The labels that both sets have, with the same value.
  Labels Intersect(const Labels& other) const;

  bool empty() const { return packed_.empty(); }
  // Equal for equal sets; for use as a key.
  const std::string& packed() const { return packed_; }
  friend bool operator==(const Labels&, const Labels&) = default;

 private:
  std::string packed_;  // key NUL value NUL, repeated
};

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
  // Visits labels that every match must have, for building indexes.
  void ForEachRequiredLabel(
      absl::FunctionRef<void(std::string_view key, std::string_view value)> visit) const;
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
