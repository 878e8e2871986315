#include "overview/overview.h"

#include <string>
#include <vector>

#include "cli/commands.h"
#include "cli/explain/histogram_text.h"
#include "cli/terminal.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace vpa::cli {
namespace {

using overview::Verdict;
using ::testing::ElementsAre;

TEST(VerdictTest, ARiskOutweighsASaving) {
  const struct {
    std::string_view name;
    overview::Sizing cpu;
    overview::Sizing memory;
    Verdict want;
  } kCases[] = {
      {"a tenth either way",
       {.request = 100, .published = 110},
       {.request = 100, .published = 90},
       Verdict::kFits},
      {"just above",
       {.request = 100, .published = 111},
       {.request = 100, .published = 1},
       Verdict::kNeedsMore},
      {"just below",
       {.request = 100, .published = 100},
       {.request = 100, .published = 89},
       Verdict::kCanShrink},
      {"nothing requested", {.request = 0, .published = 25}, {}, Verdict::kNeedsMore},
      {"live alone", {.request = 100, .live = 50}, {}, Verdict::kCanShrink},
      {"no pods", {.published = 25}, {.published = 25}, Verdict::kUnknown},
      {"no target", {.request = 0}, {.request = 100}, Verdict::kUnknown},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.name);
    EXPECT_EQ((overview::Container{.resources = {c.cpu, c.memory}}.Judge(absl::UnixEpoch())),
              c.want);
  }
}

TEST(VerdictTest, AFloorWithNoSamplesBehindItIsNoSaving) {
  overview::Container container = {.pods = 1,
                                   .counted_pods = 1,
                                   .resources = {{{.request = 2000,
                                                   .counted_requests = 2000,
                                                   .published = 25,
                                                   .lower = 25,
                                                   .upper = 25}}}};
  const auto spare_cores = [&] {
    overview::Totals totals;
    totals.Add(container);
    return totals.resources[model::kCpu].spare;
  };
  EXPECT_EQ(container.Judge(absl::UnixEpoch()), Verdict::kUnknown);
  EXPECT_EQ(spare_cores(), 0);

  // The same values, from a history of idling.
  container.SetReasons({.resources = {explain::Resource{.usage = 10}}});
  EXPECT_EQ(container.Judge(absl::UnixEpoch()), Verdict::kCanShrink);
  EXPECT_DOUBLE_EQ(spare_cores(), 1.975);
}

TEST(VerdictTest, AKillIsARiskForADay) {
  const absl::Time time = absl::UnixEpoch();
  overview::Container container;
  container.NoteKill(time);
  container.NoteKill(time - absl::Hours(5));
  container.NoteKill(time);
  EXPECT_EQ(container.kills.size(), 2U);
  EXPECT_EQ(container.Judge(time + absl::Hours(23)), Verdict::kOomKilled);
  EXPECT_EQ(container.Judge(time + absl::Hours(24)), Verdict::kUnknown);
}

TEST(HistogramTextTest, DrawsBarsAndMarksToScale) {
  const explain::Bucket buckets[] = {{100, 200, 0.5}, {200, 400, 0.5}};
  EXPECT_THAT(DrawHistogram(model::kCpu, buckets, {{"a", 200}, {"far", 9000}, {"b", 600}},
                            /*width=*/6, /*height=*/1),
              ElementsAre("  █▄▄",              //
                          "0─┬───┬ 600m",       //
                          "  │   │→ far 9.00",  //
                          "  │   └ b 600m",     //
                          "  └ a 200m"));
}

Action DefineExample(FlagSet& flags) {
  static std::string text;
  AddOutputFlag(flags, &text, {"table", "json"});
  flags.Add("from", &text, "A dump. Any kind.").type = "FILE";
  return nullptr;
}

TEST(CompleteTest, FollowsTheCommandTable) {
  const Command commands[] = {{.name = "pool edit", .summary = "Edit.", .define = DefineExample},
                              {.name = "pool list", .summary = "List.", .define = DefineExample}};
  const struct {
    std::vector<std::string> words;
    std::string_view want;
  } kCases[] = {
      {{}, "pool\n:4\n"},
      {{"pool", ""}, "edit\tEdit.\nlist\tList.\n:4\n"},
      {{"pool", "list", "--f"}, "--from\tA dump\n:4\n"},
      {{"pool", "list", "--from", ""}, ":0\n"},
      {{"pool", "list", "-o", "j"}, "json\n:4\n"},
      {{"pool", "list", "--output=t"}, "--output=table\n:4\n"},
      {{"other", ""}, ":4\n"},
  };
  for (const auto& c : kCases) EXPECT_EQ(Complete(commands, c.words), c.want);
}

}  // namespace
}  // namespace vpa::cli
