#include "standalone/state_file.h"

#include <string>

#include "absl/strings/str_replace.h"
#include "api/input.h"
#include "base/read_file.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace vpa::standalone {
namespace {

using ::testing::ElementsAre;
using ::testing::MatchesRegex;

// Written by the first release, after an hour at 500m and 1 GiB and a kill at 2 GB. Never change
// it.
std::string Golden() { return *ReadFile("tests/fuzz/corpus/state_file_fuzzer/v1.json", 1 << 20); }

TEST(StateFileTest, ReadsVersion1) {
  const absl::StatusOr<StoredWorkload> stored = DecodeWorkload(Golden());
  ASSERT_TRUE(stored.ok()) << stored.status();
  const auto& [name, tuning, pods, histories, forgotten] = *stored;
  EXPECT_EQ(name, (api::Name{"shop", "web"}));
  EXPECT_EQ(tuning.policy, policy::Kind::kClassic);
  EXPECT_EQ(tuning.risk, policy::Risk::kLow);
  EXPECT_EQ(tuning.in_place, true);
  EXPECT_THAT(tuning.percentile, ElementsAre(0.8, std::nullopt));
  EXPECT_EQ(tuning.margin, 0.25);
  EXPECT_THAT(tuning.containers.at(0).max_allowed, ElementsAre(2000, 0));
  EXPECT_THAT(pods.at(0).containers, ElementsAre("app"));
  const model::Snapshot& snapshot = stored->histories.at(0).second;
  EXPECT_EQ(snapshot.aggregate.sample_count, 60);
  EXPECT_EQ(snapshot.aggregate.histograms[model::kCpu].Percentile(0.5), 25);
  EXPECT_EQ(snapshot.kills.at(0).bumped_bytes, 2'400'000'000);
}

TEST(StateFileTest, StillWritesTheDeclarationAsVersion1Did) {
  const std::string golden = Golden();
  const engine::Options options;
  engine::Workload workload(options);
  const StoredWorkload stored = *DecodeWorkload(golden);
  const absl::Time now = absl::FromUnixSeconds(1'700'010'000);
  ASSERT_TRUE(Restore(stored, workload, now).ok());
  EXPECT_THAT(EncodeWorkload(stored.name, stored.tuning, workload, now),
              testing::StartsWith(golden.substr(0, golden.find(R"("status")"))));
}

TEST(StateFileTest, KeepsSidecarsAndMemoryRules) {
  const api::Tuning tuning = {.containers = {{.name = "app",
                                              .oom_bump_ratio = 2,
                                              .oom_min_bump_bytes = 5,
                                              .window_seconds = 60}},
                              .sidecars = {"proxy"}};
  const engine::Options options;
  engine::Workload workload(options);
  workload.Configure(SettingsOf(tuning, options.model.memory));
  workload.Observe("p", "proxy");  // which classic keeps no history of
  const api::Tuning read =
      DecodeWorkload(EncodeWorkload({"shop", "web"}, tuning, workload, absl::UnixEpoch()))->tuning;
  EXPECT_THAT(read.sidecars, ElementsAre("proxy"));
  EXPECT_THAT(SettingsOf(read, {}).memory_rules.at(0).rules,
              testing::FieldsAre(std::chrono::minutes(1), 8, 2, 5));
}

TEST(StateFileTest, RefusesWhatItCannotTrust) {
  const std::string golden = Golden();
  EXPECT_FALSE(DecodeWorkload(golden.substr(0, golden.size() / 2)).ok());
  for (const auto& [from, to] : {std::pair("workload.v1", "workload.v2"),
                                 {R"("margin":0.25)", R"("margin":-1)"},
                                 {R"(["app"])", R"(["app","app"])"},
                                 {R"(["app"])", R"(["other"])"},
                                 {R"("state":"{)", R"("state":"[)"},
                                 {R"("v3")", R"("v4")"}}) {
    EXPECT_FALSE(DecodeWorkload(absl::StrReplaceAll(golden, {{from, to}})).ok()) << to;
  }
}

TEST(StateFileTest, NamesNeverBecomePaths) {
  EXPECT_THAT(FileName({"..", "../A b"}, 0), MatchesRegex(R"(__\.___a_b\.[0-9a-f]{16}\.json)"));
  EXPECT_NE(FileName({"a", "Web"}, 0), FileName({"a", "web"}, 0));
  EXPECT_LT(FileName({std::string(253, 'a'), std::string(253, 'b')}, 0).size(), 128);
}

}  // namespace
}  // namespace vpa::standalone
