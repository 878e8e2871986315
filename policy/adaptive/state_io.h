// Writes and reads a learner's numbers as little-endian bytes. Each class lists its fields once,
// with their ranges, in a Transfer method that serves both directions.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <span>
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
      if constexpr (sizeof stored == 1) return output_->push_back(static_cast<char>(stored));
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

  void Levels(auto&... levels) { (Field(levels, kNone, kTop), ...); }
  void Minutes(auto&... minutes) { (Field(minutes, kUnset, kLastMinute), ...); }
  void Amounts(auto&... amounts) { (Field(amounts, 0, model::kMaxAmount), ...); }
  void Flags(auto&... flags) { (Flag(flags), ...); }

  // Numbers below 2^15, of which most are near the one before. Such a step takes one byte, with
  // the top bit clear. Any other number takes two, high byte first, with that bit set.
  void Series(std::span<uint16_t> numbers) {
    if (output_ != nullptr) return WriteSeries(numbers);
    int previous = 0;
    for (uint16_t& number : numbers) {
      uint8_t high = kNoStep;
      uint8_t low = 0;
      Field(high, 0, UINT8_MAX);
      if (high >= 0x80) Field(low, 0, UINT8_MAX);
      previous = (high >= 0x80 ? high << 8 | low : previous + high - kNoStep) & 0x7fff;
      number = static_cast<uint16_t>(previous);
    }
  }

  // For reading only.
  void Skip(size_t bytes) {
    failed_ = failed_ || input_.size() < bytes;
    if (!failed_) input_.remove_prefix(bytes);
  }
  // Whether the input held exactly the fields that were asked for.
  bool ReadAll() const { return !failed_ && input_.empty(); }

 private:
  static constexpr int kNoStep = 64;

  // Apart from reading, since these are most of every checkpoint.
  void WriteSeries(std::span<const uint16_t> numbers) {
    const size_t start = output_->size();
    output_->resize(start + 2 * numbers.size());
    char* next = &(*output_)[start];
    int previous = 0;
    for (const uint16_t number : numbers) {
      const int step = number - previous + kNoStep;
      const bool near = step >= 0 && step < 0x80;
      *next++ = static_cast<char>(near ? step : 0x80 | (number >> 8));
      if (!near) *next++ = static_cast<char>(number);
      previous = number & 0x7fff;
    }
    output_->resize(next - output_->data());
  }

  void Flag(bool& flag) {
    uint8_t byte = flag ? 1 : 0;
    Field(byte, 0, 1);
    flag = byte != 0;
  }

  std::string* output_ = nullptr;
  std::string_view input_;
  bool failed_ = false;
};

}  // namespace vpa::policy::adaptive
