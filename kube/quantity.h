// Kubernetes resource quantities: "250m", "1.5Gi", "3e9".
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/numeric/int128.h"
#include "absl/status/statusor.h"

namespace vpa::kube {

// An exact multiple of 1e-9, with the family of suffixes that it was written in.
// Quantities compare by value alone.
class Quantity {
 public:
  enum class Format : uint8_t { kDecimal, kBinary, kExponent };

  Quantity() = default;  // zero

  // Rounds away from zero to 1n. Binary values saturate at 2^63-1, others at 1e27.
  static absl::StatusOr<Quantity> Parse(std::string_view text);
  static Quantity FromMilli(int64_t milli, Format format = Format::kDecimal);
  static Quantity FromUnits(int64_t units, Format format = Format::kDecimal);

  // These round away from zero and saturate.
  int64_t Nanos() const;
  int64_t Milli() const;
  int64_t Units() const;
  double ToDouble() const { return static_cast<double>(nanos_) / 1e9; }

  // The canonical text, as the API server would write it.
  std::string ToString() const;

  bool IsZero() const { return nanos_ == 0; }

  friend bool operator==(const Quantity& a, const Quantity& b) { return a.nanos_ == b.nanos_; }
  friend auto operator<=>(const Quantity& a, const Quantity& b) { return a.nanos_ <=> b.nanos_; }

 private:
  Quantity(absl::int128 nanos, Format format) : nanos_(nanos), format_(format) {}

  absl::int128 nanos_ = 0;
  Format format_ = Format::kDecimal;
};

}  // namespace vpa::kube
