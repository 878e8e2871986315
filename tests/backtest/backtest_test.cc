#include "backtest/backtest.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "backtest/proposal.h"
#include "backtest/updater.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace vpa::backtest {
namespace {

using model::kCpu;
using model::kMemory;
using ::testing::ElementsAre;
using usage::Row;

constexpr int64_t kMinute = 60'000;
constexpr int64_t kHour = 60 * kMinute;
constexpr int64_t kDay = 24 * kHour;
constexpr int64_t kStart = 1'700'000'000'000;
constexpr int64_t kCore = 1'000'000'000;
constexpr int64_t kGiB = 1 << 30;

Row At(int64_t ms, usage::Reading usage, usage::Reading request = usage::kNoReading,
       std::string_view pod = "web-0") {
  return {kStart + ms, "shop", "web", pod, "app", {usage}, request};
}

usage::Trace Build(const std::vector<Row>& rows) {
  usage::TraceBuilder builder;
  for (const Row& row : rows) EXPECT_TRUE(builder.Add(row).ok());
  return std::move(builder).Finish();
}

std::vector<std::string> Emitted(const std::vector<Row>& rows, Options options = {}) {
  std::string csv;
  options.emit = [&](std::string_view text) { csv += text; };
  Run(Build(rows), options);
  std::vector<std::string> lines = absl::StrSplit(csv, '\n', absl::SkipEmpty());
  lines.erase(lines.begin());
  return lines;
}

Result Scored(const std::vector<Row>& rows, const Options& options = {}) {
  return Run(Build(rows), options);
}

// Three days of noisy workloads whose pods and containers come and go, with gaps.
std::vector<Row> BusyRows() {
  static constexpr std::string_view kNames[] = {"a", "b", "c", "d", "e", "f"};
  std::mt19937_64 random(7);
  std::vector<Row> rows;
  for (int64_t ms = 0; ms < 3 * kDay; ms += random() % 100 == 0 ? 3 * kHour : 10 * kMinute) {
    for (const std::string_view workload : {"api", "db", "web"}) {
      for (int replica = 0; replica < 2; ++replica) {
        for (const std::string_view container : {"app", "proxy"}) {
          if ((container == "proxy" && ms / kDay != 1) || random() % 20 == 0) continue;
          const auto load = static_cast<int64_t>(random() % 1000) * (1 + ms / kDay);
          rows.push_back({kStart + ms + replica * 7000,
                          "shop",
                          workload,
                          kNames[ms / (15 * kHour) + replica],
                          container,
                          {{load * 100'000, load * 200'000}}});
        }
      }
    }
  }
  return rows;
}

TEST(BacktestTest, EmitsUpstreamsValues) {
  std::vector<Row> rows;
  rows.reserve(60);
  for (int i = 0; i < 60; ++i) rows.push_back(At(i * kMinute, {kCore / 2, kGiB}));
  EXPECT_EQ(Emitted(rows).back(),
            "1700003540,shop,web,app,0.587,0.559,14.913,1238659775,1180340057,31470355978");
}

TEST(BacktestTest, CuttingATraceShortChangesNoEarlierRecommendation) {
  const std::vector<Row> rows = BusyRows();
  for (const policy::Kind policy : Options().policies) {
    const Options options = {.policies = {policy}};
    const std::vector<std::string> whole = Emitted(rows, options);
    for (const int64_t cut : {kStart + kHour, kStart + kDay + 3000, kStart + 55 * kHour}) {
      std::vector<Row> early = rows;
      std::erase_if(early, [&](const Row& row) { return row.time_ms > cut; });
      std::vector<std::string> want = whole;
      std::erase_if(want, [&](const std::string& line) { return std::stoll(line) * 1000 > cut; });
      ASSERT_FALSE(want.empty());
      EXPECT_EQ(Emitted(early, options), want) << NameOf(policy) << " cut at " << cut;
    }
  }
}

TEST(BacktestTest, RowOrderAndThreadsChangeNothing) {
  std::vector<Row> rows = BusyRows();
  const std::vector<std::string> want = Emitted(rows);
  std::ranges::shuffle(rows, std::mt19937(1));
  EXPECT_EQ(Emitted(rows, {.threads = 3}), want);
}

TEST(BacktestTest, ASampleIsJudgedByEarlierAdviceOnly) {
  std::vector<Row> rows;
  for (int64_t ms = 0; ms < kDay; ms += kHour) rows.push_back(At(ms, {kCore / 2, kGiB}));
  rows.push_back(At(kDay, {kCore, 4 * kGiB}));
  const Score classic = Scored(rows).totals[1];
  EXPECT_DOUBLE_EQ(classic.resources[kCpu]->reserved, 0.587);
  EXPECT_DOUBLE_EQ(classic.resources[kMemory]->reserved, 1238659775.0 / (4 * kGiB));
  EXPECT_EQ(classic.resources[kCpu]->overrun, 1);
  EXPECT_EQ(classic.resources[kMemory]->overrun, 1);
}

TEST(BacktestTest, ScoresTodaysRequests) {
  std::vector<Row> rows;
  for (int hour = 0; hour < 72; ++hour) {
    // One sample of the 48 that are scored overruns; the last day has twice the CPU.
    const usage::Reading usage = {hour == 30 ? 3 * kCore : kCore, hour == 30 ? 5 * kGiB : kGiB};
    for (const std::string_view pod : {"web-0", "web-1"}) {
      rows.push_back(At(hour * kHour, usage, {hour < 48 ? 2 * kCore : 4 * kCore, 4 * kGiB}, pod));
    }
  }
  const Score today = Scored(rows).totals[0];
  const ResourceScore& cpu = *today.resources[kCpu];
  EXPECT_DOUBLE_EQ(cpu.reserved, 144.0 / 50);
  EXPECT_DOUBLE_EQ(cpu.idle, (23.0 + 72) / 144);
  EXPECT_DOUBLE_EQ(cpu.overrun, 1.0 / 48);
  EXPECT_DOUBLE_EQ(cpu.requested_amount, 2 * 144.0 / 48);
  EXPECT_DOUBLE_EQ(today.resources[kMemory]->overrun, 0.5);
  EXPECT_DOUBLE_EQ(today.resizes_per_day, 0.5);
}

TEST(BacktestTest, ATimelineKeepsPeaksAndGaps) {
  const Timeline timeline = Scored({At(0, {kCore, 1}), At(kHour, {3 * kCore, 1}),
                                    At(2 * kHour, {kCore, 1}), At(9 * kHour, {2 * kCore, 1})},
                                   {.timeline_points = 3})
                                .workloads[0]
                                .containers[0]
                                .timeline;
  EXPECT_THAT(timeline.usage[kCpu], ElementsAre(3, testing::IsNan(), 2));
  EXPECT_EQ(timeline.requests.size(), 3);
}

TEST(CombineTest, ReservedIsAGeometricMean) {
  const auto one = [](double reserved, double idle) {
    return Score{1, {ResourceScore{.reserved = reserved, .idle = idle, .idle_amount = 1}}, 1};
  };
  const Score total = Combine(std::vector{one(2, 0.5), Score(), one(8, 0.75)});
  EXPECT_EQ(total.containers, 2);
  EXPECT_DOUBLE_EQ(total.resources[kCpu]->reserved, 4);
  EXPECT_DOUBLE_EQ(total.resources[kCpu]->idle, 0.625);
  EXPECT_EQ(total.resources[kCpu]->idle_amount, 2);
  EXPECT_FALSE(total.resources[kMemory]);
}

TEST(UpdaterTest, ResizesOutsideTheBoundsOrWhenOldAndFarOff) {
  const struct {
    std::string_view name;
    Values advice;
    int64_t age;
    bool want;
  } kCases[] = {
      {"young and inside", {{200, 2000}, {100, 1000}, {300, 3000}}, 12 * kHour - 1, false},
      {"below a bound", {{200, 1000}, {101, 1000}, {300, 3000}}, 1, true},
      {"above a bound", {{100, 900}, {0, 0}, {300, 999}}, 1, true},
      {"old and 9% off", {{105, 960}, {0, 0}, {300, 3000}}, 12 * kHour, false},
      {"old and 11% off", {{105, 940}, {0, 0}, {300, 3000}}, 12 * kHour, true},
  };
  for (const auto& c : kCases) {
    SimulatedPod pod(std::array{Values{.target = {100, 1000}}}, 0);
    pod.RequestOf(0, usage::kNoReading);
    EXPECT_EQ(pod.Follow({&c.advice, 1}, c.age, false), c.want) << c.name;
  }
}

TEST(UpdaterTest, OneContainerOutOfBoundsResizesTheWholePod) {
  SimulatedPod pod(std::array{Values{.target = {100, 1000}}, Values{.target = {100, 1000}}}, 0);
  for (const size_t container : {0, 1}) pod.RequestOf(container, usage::kNoReading);
  EXPECT_TRUE(pod.Follow(std::array{Values{{101, 1000}, {0, 0}, {300, 3000}},
                                    Values{{200, 1000}, {150, 0}, {300, 3000}}},
                         1, false));
  EXPECT_THAT(pod.RequestOf(0, usage::kNoReading), ElementsAre(101, 1000));
}

// Classic brings a limit of 4 cores and 4 GiB down to 587m and 1.15 GiB.
TEST(BacktestTest, ASmallerLimitThrottlesAndKills) {
  std::vector<Row> rows;
  for (int hour = 0; hour <= 72; ++hour) {
    const usage::Reading size = {4 * kCore, 4 * kGiB};
    const usage::Reading usage = {hour == 50 ? kCore : kCore / 2, hour == 72 ? 2 * kGiB : kGiB};
    rows.push_back(At(hour * kHour, usage, size));
    rows.back().limit = size;
  }
  const Result result = Scored(rows);
  EXPECT_EQ(result.totals[0].oom_kills, 0);
  EXPECT_EQ(result.totals[0].throttled, 0);
  EXPECT_EQ(result.totals[1].oom_kills, 1);
  EXPECT_THAT(result.totals[1].throttled, testing::Optional(testing::DoubleEq(1.0 / 49)));

  for (Row& row : rows) row.limit = usage::kNoReading;
  EXPECT_EQ(Scored(rows).totals[1].oom_kills, std::nullopt);
}

TEST(ProposalTest, AShortHistoryCutsNoRequestThoughItsLastSampleTellsNone) {
  std::vector<Row> rows;
  rows.reserve(61);
  for (int i = 0; i <= 60; ++i) {
    rows.push_back(At(i * kMinute, {kCore / 4, kGiB / 2},
                      i < 60 ? usage::Reading{kCore, 2 * kGiB} : usage::kNoReading));
  }
  const Proposal proposal = Propose(Build(rows).workloads.at(0), {}, {});
  EXPECT_THAT(proposal.containers.at(0).advice.target, ElementsAre(1000, 2 * kGiB));
}

TEST(ProposalTest, TheLastPodsDecideWhetherItIsGuaranteed) {
  constexpr usage::Reading kUsage = {kCore / 2, kGiB / 2};
  constexpr usage::Reading kSize = {kCore, kGiB};
  const auto unsized = [&](int64_t ms, std::string_view pod, std::string_view container,
                           bool init = false) {
    Row row = At(ms, kUsage, usage::kNoReading, pod);
    row.container = container;
    row.init = init;
    return row;
  };
  const struct {
    std::string_view name;
    Row other;
    bool want;
  } kCases[] = {
      {"a last sample with no size", unsized(kDay + kMinute, "web-0", "app"), true},
      {"a container that only an earlier pod had", unsized(0, "old", "log"), true},
      {"an init container seen in an earlier pod", unsized(0, "old", "setup", true), false},
      {"a container of the last pod that has ended", unsized(0, "web-0", "setup"), false},
      {"a container with no limits", unsized(kDay, "web-0", "log"), false},
  };
  for (const auto& [name, other, want] : kCases) {
    Row app = At(kDay, kUsage, kSize);
    app.limit = kSize;
    EXPECT_EQ(Propose(Build({app, other}).workloads.at(0), {}, {}).guaranteed, want) << name;
  }
}

}  // namespace
}  // namespace vpa::backtest
