#include "bench/shapes.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>
#include <string_view>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace vpa::bench {
namespace {

constexpr int kDays = 42;
constexpr int64_t kMondayMs = 1'704'067'200'000;

// What is drawn once for a workload.
struct Draw {
  double height;  // from 1.5 to 3.5
  double hour;    // from 0 to 12
};
struct Moment {
  int day;
  double hour;
  double hours() const { return day * 24 + hour; }
  bool weekday() const { return day % 7 < 5; }
  bool Within(double from, double length) const { return hour >= from && hour < from + length; }
};
// Against the quiet level.
struct Load {
  double cpu = 1;
  double memory = 1;
};

Load BusyIf(bool busy, const Draw& draw) { return busy ? Load{draw.height, draw.height} : Load(); }

constexpr struct {
  std::string_view name;
  Load (*load)(const Draw&, Moment, int container);
  int containers = 1;
} kShapes[] = {
    {"working-days",
     [](const Draw& d, Moment m, int) { return BusyIf(m.weekday() && m.Within(d.hour, 9), d); }},
    {"long-weekends",
     [](const Draw& d, Moment m, int) {
       const bool holiday = m.day == 25 || m.day == 28 || m.day == 35;
       return BusyIf(m.weekday() && !holiday && m.Within(d.hour, 9), d);
     }},
    {"weekday-plateau", [](const Draw& d, Moment m, int) { return BusyIf(m.weekday(), d); }},
    {"late-batch",
     [](const Draw& d, Moment m, int) {
       const double late = (m.day * 37 % 21) / 10.0 + (m.day > 30 ? 1 : 0);
       return m.Within(d.hour + late, 3) ? Load{2.2 * d.height, d.height} : Load();
     }},
    {"weekly-job",
     [](const Draw& d, Moment m, int) { return BusyIf(m.day % 7 == 5 && m.Within(d.hour, 4), d); }},
    {"tuesdays-and-fridays",
     [](const Draw& d, Moment m, int) {
       return Load{1, BusyIf(m.day % 7 % 3 == 1 && m.Within(d.hour, 4), d).memory};
     }},
    {"hourly-bursts", [](const Draw& d, Moment m,
                         int) { return Load{std::fmod(m.hour, 1) < 0.2 ? 6 * d.height : 1}; }},
    {"bursts-every-few-hours",
     [](const Draw& d, Moment m, int) {
       const double period = 2 + std::floor(d.hour / 3);
       return Load{std::fmod(m.hours(), period) < period / 7 ? 6 * d.height : 1};
     }},
    {"growth",
     [](const Draw& d, Moment m, int) {
       const double grown = std::pow(1 + d.height / 150, m.hours() / 24);
       return Load{grown, grown};
     }},
    {"leak-until-deploy",
     [](const Draw& d, Moment m, int) {
       const double period = 50 + 6 * d.hour;
       return Load{1, 1 + d.height * std::fmod(m.hours(), period) / period};
     }},
    {"lasting-drop", [](const Draw& d, Moment m, int) { return BusyIf(m.day < 24, d); }},
    {"four-waves",
     [](const Draw& d, Moment m, int container) {
       return Load{1 + 0.6 * std::sin((m.hour + d.hour * container) / 12 * std::numbers::pi)};
     },
     4},
};

}  // namespace

usage::Trace MakeShapes(uint64_t seed) {
  std::mt19937_64 random(seed);
  const auto between = [&](double least, double most) {
    return std::lerp(least, most, std::ldexp(static_cast<double>(random() >> 11), -53));
  };
  usage::TraceBuilder builder;
  for (const auto& [name, load_at, containers] : kShapes) {
    const Draw draw = {between(1.5, 3.5), between(0, 12)};
    for (int container = 0; container < containers; ++container) {
      const std::string container_name = absl::StrCat("c", container);
      for (int minute = 0; minute < kDays * 1440; minute += 5) {
        const Load load = load_at(draw, {minute / 1440, minute % 1440 / 60.0}, container);
        const usage::Reading usage = {std::llround(load.cpu * 5e8 * between(0.95, 1.05)),
                                      std::llround(load.memory * 1e9 * between(0.99, 1.01))};
        CHECK_OK(builder.Add({kMondayMs + int64_t{minute} * 60'000,
                              "shapes",
                              name,
                              "pod",
                              container_name,
                              {usage}}));
      }
    }
  }
  return std::move(builder).Finish();
}

backtest::Options ShapeOptions(backtest::Options options) {
  options.warm_up = absl::Hours(kDays / 2 * 24);
  return options;
}

std::vector<std::string> FindLosses(const backtest::Result& classic,
                                    const backtest::Result& adaptive) {
  std::vector<std::string> losses;
  for (size_t i = 0; i < classic.workloads.size(); ++i) {
    const backtest::Score& ours = adaptive.workloads[i].scores.back();
    const auto& [cpu, memory] = ours.resources;
    const auto& [their_cpu, their_memory] = classic.workloads[i].scores.back().resources;
    const double reserved = std::max(cpu->requested_amount / their_cpu->requested_amount,
                                     memory->requested_amount / their_memory->requested_amount);
    if (memory->overrun <= their_memory->overrun && cpu->overrun <= their_cpu->overrun + 0.01 &&
        reserved <= 1.1 && ours.resizes_per_day <= 2.5) {
      continue;
    }
    losses.push_back(
        absl::StrFormat("%s: overruns %.3f (%.3f), short %.3f (%.3f), reserved %.2f of classic's, "
                        "%.1f resizes a day",
                        classic.workloads[i].name, memory->overrun, their_memory->overrun,
                        cpu->overrun, their_cpu->overrun, reserved, ours.resizes_per_day));
  }
  return losses;
}

}  // namespace vpa::bench
