// Doubles in JSON that is built with json.h.
#pragma once

#include <cmath>
#include <cstdint>

#include "base/json.h"

namespace vpa {

// A whole number is written as 2, where Json would write 2.0.
inline Json JsonNumber(double number) {
  const bool whole = std::abs(number) < 1e15 && number == std::trunc(number);
  return whole ? Json(static_cast<int64_t>(number)) : Json(number);
}

}  // namespace vpa
