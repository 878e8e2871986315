// Whatever is read as a price table has prices that can be summed.
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "absl/log/check.h"
#include "capacity/price_table.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto table = vpa::capacity::ParsePriceTable({reinterpret_cast<const char*>(data), size});
  if (!table.ok()) return 0;
  for (const auto& [key, row] : *table) {
    CHECK(std::isfinite(row.hourly) && row.hourly >= 0);
    CHECK(row.capacity.cpu >= 0 && row.capacity.memory >= 0 && row.capacity.pods >= 0);
  }
  return 0;
}
