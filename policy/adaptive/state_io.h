// Writes and reads a learner's numbers as little-endian bytes. Each class lists its fields once,
// with their ranges, in a Transfer method that serves both directions.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <string>
#include <string_view>
#include <type_traits>

#include "policy/adaptive/level.h"

namespace vpa::policy::adaptive {

static_assert(std::endian::native == std::endian::little);

class StateIo {
 public:
  explicit StateIo(std::string& output) : output_(&output) {}
  explicit StateIo(std::string_view input) : input_(input) {}

  // Reading a value that is out of range, or NaN, fails and leaves `value` alone.
  template <typename T>
  void Field(T& value, std::type_identity_t<T> least, std::type_identity_t<T> most) {
    if (output_ != nullptr) {
      const T stored = std::clamp(value, least, most);
      output_->append(reinterpret_cast<const char*>(&stored), sizeof stored);
      return;
    }
    T stored;
    failed_ = failed_ || input_.size() < sizeof stored;
    if (failed_) return;
    input_.copy(reinterpret_cast<char*>(&stored), sizeof stored);
    input_.remove_prefix(sizeof stored);
    failed_ = !(stored >= least && stored <= most);
    if (!failed_) value = stored;
  }

  template <typename T, size_t kSize>
  void Each(std::array<T, kSize>& values, std::type_identity_t<T> least,
            std::type_identity_t<T> most) {
    for (T& value : values) Field(value, least, most);
  }

  template <typename... Level>
  void Levels(Level&... levels) {
    (Field(levels, kNone, kTop), ...);
  }

  // Whether the input held exactly the fields that were asked for.
  bool ReadAll() const { return !failed_ && input_.empty(); }

 private:
  std::string* output_ = nullptr;
  std::string_view input_;
  bool failed_ = false;
};

}  // namespace vpa::policy::adaptive
