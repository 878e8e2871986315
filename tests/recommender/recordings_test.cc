// What a real kubelet reported, read as the service reads it. See tests/recordings/README.md.
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/read_file.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "recommender/inputs/pod_stores.h"
#include "tests/model/fixture.h"
#include "tests/recommender/json.h"

namespace vpa::recommender {
namespace {

// Each kill as it was first reported. A negative `from` counts events from the end.
std::vector<ReportedKill> Replay(std::string_view name, int from = 0) {
  const Options options;
  Cluster cluster(options);
  std::vector<ReportedKill> kills;
  std::set<std::pair<std::string, uint64_t>> seen;
  const auto sink = [&](std::string_view, std::string_view, std::vector<ReportedKill> reports) {
    for (ReportedKill& report : reports) {
      if (seen.emplace(report.container, report.kill.id).second) kills.push_back(std::move(report));
    }
  };
  PodStore pods(Clock::System(), options, cluster, sink);
  EvictionStore evictions(options, sink);
  const std::vector<std::string> lines =
      absl::StrSplit(ReadFile(absl::StrCat("tests/recordings/", name, ".jsonl"), 1 << 20).value(),
                     '\n', absl::SkipEmpty());
  for (auto line = from < 0 ? lines.end() + from : lines.begin(); line != lines.end(); ++line) {
    const kube::Value object = Json(*line).Get("object");
    const bool is_event = object.Get("kind").String() == "Event";
    EXPECT_EQ(is_event ? evictions.Upsert(object) : pods.Upsert(object), absl::OkStatus());
  }
  return kills;
}

// "<container>:<request>/<limit>" for each, in MiB.
std::string Sizes(const std::vector<ReportedKill>& kills) {
  std::string text;
  for (const auto& [container, kill, ran_for] : kills) {
    absl::StrAppend(&text, text.empty() ? "" : " ", container, ":", kill.memory_bytes / model::kMi,
                    "/", kill.limit_bytes / model::kMi, kill.answered ? " (answered)" : "");
  }
  return text;
}

TEST(RecordingsTest, EachKillHasTheSizeThatTheKernelEnforced) {
  const struct {
    std::string_view name, want;
  } kCases[] = {
      {"kill-then-resize", "app:100/100"},
      {"crash-loop-while-resizing", "app:100/100 app:100/100 app:242/242 app:242/242"},
      {"native-sidecar-loop", "proxy:60/60 proxy:60/60 proxy:60/60"},
      {"pod-level-limit", "app:0/400"},
      {"infeasible-resize", "app:100/100"},
      {"start-error", "app:1/1 app:1/1 app:1/1"},
      {"eviction", "app:1905/0 helper:30/0"},
      {"init-container-loop", ""},  // never sized
  };
  for (const auto& c : kCases) EXPECT_EQ(Sizes(Replay(c.name)), c.want) << c.name;
}

// The last two are shown at 588Mi, 36 s and 53 s into the loop: 100 + 200 * (1 + 36 / 900) = 308.
TEST(RecordingsTest, ResizesThatOnlySeemDoneCompoundSlowly) {
  EXPECT_EQ(Sizes(Replay("crash-loop-resized-while-stopped")),
            "app:100/100 app:100/100 app:242/242 app:242/242 app:308/308 app:311/311");
}

TEST(RecordingsTest, AKillFirstSeenAfterAResizeIsKnownToBeAnswered) {
  EXPECT_EQ(Sizes(Replay("kill-then-resize", -1)), "app:237/237 (answered)");
  EXPECT_EQ(Sizes(Replay("kill-then-resize", -2)), "app:100/100");
  EXPECT_EQ(Sizes(Replay("infeasible-resize", -1)), "app:100/100");
}

TEST(RecordingsTest, TheLengthOfARunIsKnown) {
  EXPECT_EQ(Replay("kill-then-resize").at(0).ran_for, absl::Seconds(133));
  EXPECT_EQ(Replay("start-error").at(0).ran_for, absl::ZeroDuration());
}

TEST(RecordingsTest, APodLevelRequestIsShared) {
  EXPECT_EQ(Replay("pod-level-limit").at(0).kill.pod_share_bytes, 400 * model::kMi);
}

TEST(RecordingsTest, OnlyDeathsAtTheFirstSizeAreAtStartUp) {
  std::vector<std::optional<bool>> at_start;
  for (const ReportedKill& report : Replay("crash-loop-while-resizing"))
    at_start.push_back(report.kill.at_start);
  EXPECT_THAT(at_start, testing::ElementsAre(true, true, false, false));
  EXPECT_EQ(Replay("kill-then-resize").at(0).kill.at_start, false);
  EXPECT_EQ(Replay("eviction").at(0).kill.at_start, false);
}

}  // namespace
}  // namespace vpa::recommender
