#include "usage/counter_steps.h"

#include <optional>

namespace vpa::usage {

void ForEachStepRate(const Series& counter, int64_t origin_ms, int64_t step_ms,
                     absl::FunctionRef<void(int64_t, double)> visit) {
  std::optional<int64_t> last_ms;
  double last_value = 0;
  int64_t step_end_ms = 0;
  int64_t covered_ms = 0;
  double increase = 0;
  const auto end_step = [&] {
    if (covered_ms > 0) visit(step_end_ms, increase * 1000 / static_cast<double>(covered_ms));
    covered_ms = 0;
    increase = 0;
  };
  counter.ForEachPoint([&](int64_t time_ms, double value) {
    if (last_ms && time_ms <= *last_ms) return;
    if (!last_ms || time_ms > step_end_ms) {
      end_step();
      step_end_ms = time_ms + ((origin_ms - time_ms) % step_ms + step_ms) % step_ms;
    }
    if (last_ms && time_ms - *last_ms <= kLongestScrapeGapMs) {
      covered_ms += time_ms - *last_ms;
      increase += value >= last_value ? value - last_value : value;
    }
    last_ms = time_ms;
    last_value = value;
  });
  end_step();
}

}  // namespace vpa::usage
