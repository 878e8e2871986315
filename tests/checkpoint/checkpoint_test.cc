#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/read_file.h"
#include "checkpoint/format.h"
#include "engine/workload.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kube/object_meta.h"
#include "tests/engine/advice_for.h"
#include "tests/model/fixture.h"

namespace vpa::checkpoint {
namespace {

using model::Fixture;
using model::Hour;
using model::kBucketOf1GiBumped;
using model::kBucketOf2Gi;
using model::kGi;
using model::Outcome;
using model::Peaks;
using testing::HasSubstr;

Encoded Golden(std::string_view name) {
  const std::string text =
      ReadFile(absl::StrCat("tests/checkpoint/golden/", name), 1 << 20).value();
  kube::Document document;
  const kube::Value object = document.Parse(kube::Encoding::kJson, text).value();
  return {object.Get("status").Json(),
          std::string(kube::ObjectMeta::Of(object).Annotation(kStateAnnotation))};
}

absl::StatusOr<Decoded> Read(const Encoded& encoded) {
  kube::Document document;
  return Decode(document.Parse(kube::Encoding::kJson, encoded.status).value(), encoded.state);
}

void Load(const Encoded& encoded, Fixture& into) {
  into.history().Absorb(Read(encoded).value().snapshot, model::Source::kSamePods);
}

// The file, and the values, are what upstream's recommender 1.7.1 wrote.
TEST(GoldenTest, UpstreamsGivesUpstreamsRecommendation) {
  Fixture f;
  Load(Golden("upstream-v3.json"), f);
  std::string got;
  const auto recommendation = engine::AdviceFor(f.workload).containers;
  for (const auto& r : recommendation.at(0).resources) {
    absl::StrAppend(&got, r->lower.ToString(), " ", r->target.ToString(), " ", r->upper.ToString(),
                    ";");
  }
  EXPECT_EQ(got, "632m 977m 30287m;517354732 978270031 36230431476;");
}

// The file was worked out from docs/checkpoints.md. It must load in every later release.
TEST(GoldenTest, OursRestoresTheOpenPeakAndTheKill) {
  Fixture f;
  Load(Golden("snug-state-v1.json"), f);
  EXPECT_EQ(f.peaks(), (Peaks{{kBucketOf2Gi, 1}, {kBucketOf1GiBumped, 2}}));
  EXPECT_EQ(f.Sample(Hour(24), kGi), Outcome::kRepeated);
  EXPECT_EQ(f.Kill(Hour(25), kGi), Outcome::kRepeated);
  EXPECT_EQ(f.Sample(Hour(26), 2 * kGi), Outcome::kCounted);
  EXPECT_EQ(f.peaks(), (Peaks{{kBucketOf2Gi, 3}}));
}

TEST(GoldenTest, OursIsWhatWeWrite) {
  Fixture f;
  f.Sample(Hour(0), 2 * kGi);
  f.Sample(Hour(24), kGi);
  f.Kill(Hour(25), kGi);
  const Encoded got = Encode(f.history(), Hour(25));
  const Encoded want = Golden("snug-state-v1.json");
  kube::Document document;
  EXPECT_EQ(document.Parse(kube::Encoding::kJson, got.status)->Json(), want.status);
  EXPECT_EQ(got.state, want.state);
}

TEST(DecodeTest, AStatusFromAnotherWriterWinsAndKillsStayCounted) {
  Encoded encoded = Golden("snug-state-v1.json");
  absl::StrReplaceAll({{"01:00:00Z", "02:00:00Z"}}, &encoded.status);
  Fixture f;
  Load(encoded, f);
  EXPECT_EQ(f.peaks(), (Peaks{{kBucketOf2Gi, 1}}));
  EXPECT_EQ(f.Kill(Hour(25), kGi), Outcome::kRepeated);
}

TEST(DecodeTest, ADamagedAnnotationCostsOnlyItself) {
  for (const char* state : {"{", R"({"kills":[["x"]]})"}) {
    const Decoded decoded = Read({Golden("snug-state-v1.json").status, state}).value();
    EXPECT_FALSE(decoded.state_problem.ok()) << state;
    EXPECT_EQ(decoded.snapshot.aggregate.sample_count, 2);
  }
}

TEST(DecodeTest, SaysWhyAStatusCannotBeRead) {
  const struct {
    std::string_view from;
    std::string_view to;
    std::string_view want;
  } kCases[] = {
      {"v3", "v4", R"(its version is "v4")"},
      {R"("25")", R"("176")", R"(cpuHistogram: bucket "176")"},
      {R"("50":10000)", R"("50":-1)", "with weight -1"},
      {R"("totalWeight":1})", R"("totalWeight":-1})", "memoryHistogram: totalWeight is -1"},
      {R"(Count":2)", R"(Count":-2)", "totalSamplesCount is -2"},
      {"2025-01-01T00:00:00Z", "yesterday", "time"},
  };
  for (const auto& c : kCases) {
    const std::string status =
        absl::StrReplaceAll(Golden("snug-state-v1.json").status, {{c.from, c.to}});
    EXPECT_THAT(Read({status}).status().message(), HasSubstr(c.want));
  }
}

TEST(EncodeTest, TheLargestAnnotationFitsTheApiServersLimit) {
  Fixture f;
  for (int pod = 0; pod < 2500; ++pod) {
    f.Sample(Hour(0), model::kMaxAmount, absl::StrCat(pod));
    f.Kill(Hour(0), model::kMaxAmount, absl::StrCat(pod));
  }
  const Encoded encoded = Encode(f.history(), Hour(0));
  EXPECT_LT(encoded.state.size(), 200 << 10);
  const model::Snapshot snapshot = Read(encoded).value().snapshot;
  EXPECT_EQ(snapshot.windows.size(), 1000);
  EXPECT_EQ(snapshot.kills.size(), 2000);
}

TEST(ObjectNameTest, IsUpstreamsUnlessTakenOrTooLong) {
  EXPECT_EQ(ObjectName("a-b", "c", 0), "a-b-c");
  EXPECT_THAT(ObjectName("a-b", "c", 1), testing::MatchesRegex("a-b-c-[0-9a-f]{16}"));
  EXPECT_NE(ObjectName("a-b", "c", 1), ObjectName("a", "b-c", 1));
  EXPECT_NE(ObjectName("a-b", "c", 1), ObjectName("a-b", "c", 2));
  const std::string vpa = std::string(235, 'x') + "." + std::string(17, 'y');
  EXPECT_THAT(ObjectName(vpa, "app", 0), testing::MatchesRegex("x{235}-[0-9a-f]{16}"));
  EXPECT_NE(ObjectName(vpa, "app", 0), ObjectName(vpa, "proxy", 0));
}

TEST(CheckDatesTest, RefusesWhatWouldOutweighEveryRealSample) {
  const engine::Options options;
  const engine::Workload workload(options);
  model::Snapshot snapshot = Read(Golden("snug-state-v1.json")).value().snapshot;
  const auto check = [&](double hour) { return workload.CheckDates("app", snapshot, Hour(hour)); };
  EXPECT_TRUE(check(25).ok());
  EXPECT_THAT(check(-24 * 30).message(), HasSubstr("dated 2025-01-01, in the future"));
  snapshot.windows.at(0).window.end = ToInstant(Hour(24 * 365));
  EXPECT_THAT(check(25).message(), HasSubstr("dated 2026-01-01, in the future"));
}

}  // namespace
}  // namespace vpa::checkpoint
