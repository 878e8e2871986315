// Label sets, and the names that labels and objects may have.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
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

// Lower-case letters and digits, with - or . between them; at most 253.
bool IsSubdomain(std::string_view text);
bool IsLabelKey(std::string_view text);
// May be empty.
bool IsLabelValue(std::string_view text);

}  // namespace vpa::kube
