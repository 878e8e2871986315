// YAML or JSON as a tree that remembers where each part was written.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"

namespace vpa::gitops {

// Keys of maps, and indices of lists in decimal.
using Path = std::vector<std::string>;
Path Join(Path head, std::span<const std::string> tail);
Path Join(Path head, std::initializer_list<std::string_view> tail);

struct Node;
using Tree = std::shared_ptr<const Node>;

// An alias is the same Node as its anchor. Offsets are in bytes, and include any anchor or tag.
struct Node {
  enum Kind : uint8_t { kNull, kScalar, kMap, kList };
  struct Entry {
    std::string key;
    size_t begin = 0;        // of the key, or of a list's item
    size_t value_begin = 0;  // meaningless for a value that was left out
    Tree value;
  };

  // These follow merge keys, and of two equal keys take the last. What is absent reads as null.
  const Entry* Find(std::string_view key) const;
  const Node& operator[](std::string_view key) const;
  const Node& At(std::span<const std::string> path) const;
  std::vector<const Entry*> Members() const;

  Kind kind = kNull;
  bool plain = false;  // a scalar that may be a number or a Boolean
  bool flow = false;
  bool anchored = false;
  size_t begin = 0;
  std::string text;
  std::vector<Entry> entries;  // as written
};

// Both count an alias as all that it stands for.
inline constexpr size_t kMaxNodes = 4'000'000;
inline constexpr size_t kMaxDepth = 200;

// A list of the documents in `text`, which is UTF-8.
absl::StatusOr<Tree> ParseYaml(std::string_view text);

// Calls `visit` for `node` and, where that returns true, for its members.
void Walk(const Node& node, absl::FunctionRef<bool(const Path&, const Node&)> visit);

// The paths of the scalars and empty collections that differ. Null is the same as absent.
std::vector<Path> Differences(const Node& a, const Node& b);

}  // namespace vpa::gitops
