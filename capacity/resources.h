// Amounts of what nodes offer and pods request.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kube/quantity.h"
#include "kube/value.h"

namespace vpa::capacity {

// Amounts that are read are held within 0 and this, so that sums of them cannot overflow.
inline constexpr int64_t kMaxAmount = int64_t{1} << 46;

struct Resources {
  // The resource list that is the field `number` or `name` of `parent`.
  static Resources Read(kube::Value parent, int number, std::string_view name);

  // By Kubernetes' name for it: millicores for "cpu", else whole units. 0 if absent.
  int64_t Get(std::string_view name) const;
  void Set(std::string_view name, const kube::Quantity& quantity);

  // `times` is 1 or -1.
  void Add(const Resources& more, int times = 1);
  void RaiseTo(const Resources& least);
  // A resource of which this asks for more than `free` has; empty if it fits.
  std::string_view ShortIn(const Resources& free) const;

  friend bool operator==(const Resources&, const Resources&) = default;

  int64_t cpu = 0;     // millicores
  int64_t memory = 0;  // bytes
  int64_t pods = 0;
  std::vector<std::pair<std::string, int64_t>> others;
};

}  // namespace vpa::capacity
