// API objects as values: pods, events, VPAs, statuses and targets.
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "recommender/objects/eviction.h"
#include "recommender/objects/pod_object.h"
#include "recommender/objects/vpa_object.h"
#include "recommender/objects/vpa_status.h"
#include "recommender/targets/target_resolver.h"
#include "tests/engine/advice_for.h"
#include "tests/kube/protobuf_text.h"
#include "tests/model/fixture.h"
#include "tests/recommender/json.h"

namespace vpa::recommender {
namespace {

using kube::pb::Bytes;
using kube::pb::Int;
using model::Hour;
using testing::ElementsAre;
using testing::HasSubstr;

// "<container>@<hour>:<MiB>" for each.
std::string Text(const std::vector<ReportedKill>& kills) {
  std::string text;
  for (const ReportedKill& report : kills) {
    absl::StrAppend(&text, text.empty() ? "" : " ", report.container, "@",
                    absl::ToDoubleHours(report.kill.time - model::kStart), ":",
                    report.kill.memory_bytes / model::kMi);
  }
  return text;
}

// In `status`, $1 and $2 are kills at those hours, and $? is one with no time. It is now hour 9.
std::vector<ReportedKill> KillsIn(std::string_view status) {
  const auto killed = [](std::string_view time) {
    return absl::StrCat(R"({"terminated":{"reason":"OOMKilled","finishedAt":)", time, "}}");
  };
  const std::string pod = absl::StrCat(
      R"({"metadata":{"name":"p"},"spec":{"containers":[{"name":"app","resources":)",
      R"({"requests":{"memory":"100Mi"}}}]},"status":{"containerStatuses":[{"name":"app",)",
      absl::StrReplaceAll(status, {{"$1", killed(R"("2025-01-01T01:00:00Z")")},
                                   {"$2", killed(R"("2025-01-01T02:00:00Z")")},
                                   {"$?", killed("null")}}),
      "}]}}");
  return ReadPod(kube::PodView::Read(Json(pod)), Hour(9)).value().kills;
}

TEST(PodObjectTest, FindsEveryKillThatTheStatusShows) {
  const struct {
    std::string_view status;
    std::string_view want;
  } kCases[] = {
      {R"("state":{"running":{}})", ""},
      {R"("state":{"terminated":{"reason":"Error","exitCode":137}})", ""},
      {R"("state":{"terminated":{"reason":"StartError","message":"exec: /bin/zoom: not found"}})",
       ""},
      {R"("state":{"terminated":{"reason":"StartError","message":"OOM: the memory limit could be too low"}})",
       "app@9:100"},
      {R"("state":$1)", "app@1:100"},
      {R"("state":{"running":{}},"lastState":$1)", "app@1:100"},
      {R"("state":{"waiting":{}},"lastState":$1)", "app@1:100"},
      {R"("state":$2,"lastState":$1)", "app@1:100 app@2:100"},
      {R"("state":$?)", "app@9:100"},
      {R"("state":$1,"resources":{"requests":{"memory":"1Gi"}})", "app@1:1024"},
      {R"("state":$1,"resources":{})", "app@1:0"},
  };
  for (const auto& c : kCases) EXPECT_EQ(Text(KillsIn(c.status)), c.want) << c.status;
}

TEST(PodObjectTest, AKillKeepsItsIdAsTheContainerMovesOn) {
  const auto id = [](std::string_view status) { return KillsIn(status).at(0).kill.id; };
  EXPECT_EQ(id(R"("state":$1)"), 2 * (1'735'689'600LL + 3600)) << "ids are stored";
  const int64_t undated = id(R"("restartCount":3,"state":$?)");
  EXPECT_EQ(id(R"("restartCount":3,"state":{"waiting":{}},"lastState":$?)"), undated);
  EXPECT_EQ(id(R"("restartCount":4,"state":{"running":{}},"lastState":$?)"), undated);
  EXPECT_NE(id(R"("restartCount":4,"state":$?)"), undated);
}

std::string Entry(int field, std::string_view key, std::string_view value) {
  return Bytes(field, Bytes(1, key) + Bytes(2, value));
}

TEST(PodObjectTest, ReadsProtobuf) {
  const auto pod = [](std::string_view owner) {
    const std::string resources =
        Entry(1, "memory", Bytes(1, "2Gi")) + Entry(2, "memory", Bytes(1, "1Gi"));
    const std::string killed = Bytes(3, Bytes(3, "OOMKilled") + Bytes(6, Int(1, 1'735'689'600)));
    return Bytes(1, Bytes(1, "p") + Bytes(3, "shop") + Entry(11, "app", "web") +
                        Bytes(13, Bytes(1, "ReplicaSet") + Bytes(3, owner) + Int(6, 1))) +
           Bytes(2, Bytes(20, Bytes(1, "init")) + Bytes(2, Bytes(1, "app") + Bytes(8, resources)) +
                        Bytes(2, Bytes(1, "proxy"))) +
           Bytes(3, Bytes(1, "Failed") + Bytes(8, Bytes(1, "app") + Bytes(2, killed)));
  };
  kube::Document document;
  const auto read = [&](const std::string& bytes) {
    return ReadPod(kube::PodView::Read(document.Parse(kube::Encoding::kProtobuf, bytes).value()),
                   Hour(9));
  };
  const std::string bytes = pod("web-5d4f");
  const PodObject got = read(bytes).value();
  EXPECT_EQ(got.ns, "shop");
  EXPECT_EQ(got.pod_template.labels.Find("app"), "web");
  EXPECT_THAT(got.pod_template.containers.names, ElementsAre("app", "proxy"));
  EXPECT_EQ(got.size.Find("app")->request[model::kMemory], model::kGi);
  EXPECT_EQ(got.size.Find("app")->limit[model::kMemory], 2 * model::kGi);
  EXPECT_EQ(*got.size.Find("proxy"), model::Size{});
  EXPECT_TRUE(got.finished);
  ASSERT_EQ(Text(got.kills), "app@0:1024");
  EXPECT_EQ(got.kills[0].kill.limit_bytes, 2 * model::kGi);
  EXPECT_EQ(read(pod("web-77c9"))->controller, got.controller);
  EXPECT_NE(read(pod("api-5d4f"))->controller, got.controller);
  EXPECT_FALSE(read(bytes.substr(0, bytes.size() - 1)).ok());
}

TEST(EvictionTest, CountsContainersThatWereShortOfMemory) {
  const struct {
    std::string_view reason, containers, usages, resources, want;
  } kCases[] = {
      {"Evicted", "a,b,c", "1Gi,2Gi,3Gi", "memory,disk,memory", "a@0:1024 c@0:3072"},
      {"Evicted", "a,b", "1Gi,2Gi", "memory", "a@0:1024 b@0:2048"},
      {"Evicted", "a,b", "1Gi,2Gi", "ephemeral-storage", ""},
      {"Evicted", "a,b", "lots,2Gi", "memory,memory", "b@0:2048"},
      {"Evicted", "a,b", "1Gi", "memory,memory", ""},
      {"Killing", "a", "1Gi", "memory", ""},
  };
  for (const auto& c : kCases) {
    const std::string json = absl::StrFormat(
        R"({"metadata":{"creationTimestamp":"2025-01-01T00:00:00Z","annotations":{
            "offending_containers":"%s","offending_containers_usage":"%s","starved_resource":"%s"}},
            "reason":"%s","involvedObject":{"kind":"Pod","name":"p"}})",
        c.containers, c.usages, c.resources, c.reason);
    const std::string protobuf =
        Bytes(1, Bytes(8, Int(1, 1'735'689'600)) + Entry(12, "offending_containers", c.containers) +
                     Entry(12, "offending_containers_usage", c.usages) +
                     Entry(12, "starved_resource", c.resources)) +
        Bytes(2, Bytes(1, "Pod") + Bytes(3, "p")) + Bytes(3, c.reason);
    kube::Document document;
    for (const kube::Value event :
         {Json(json), document.Parse(kube::Encoding::kProtobuf, protobuf).value()}) {
      const Eviction eviction = ReadEviction(event).value();
      EXPECT_EQ(eviction.pod, "p");
      EXPECT_EQ(Text(eviction.kills), c.want);
    }
  }
}

TEST(VpaObjectTest, IsServedByTheRecommendersThatItNames) {
  EXPECT_TRUE(IsServedBy(Json("{}"), "default"));
  EXPECT_FALSE(IsServedBy(Json("{}"), "b"));
  const kube::Value named = Json(R"({"spec":{"recommenders":[{"name":"a"},{"name":"b"}]}})");
  EXPECT_TRUE(IsServedBy(named, "b"));
  EXPECT_FALSE(IsServedBy(named, "default"));
}

TEST(VpaObjectTest, ReadsTheSpec) {
  const std::string text = R"({
    "metadata":{"annotations":{"vpa-post-processor.kubernetes.io/app_integerCPU":"true",
                               "vpa-post-processor.kubernetes.io/proxy_integerCPU":"false"}},
    "spec":{"targetRef":{"apiVersion":"apps/v1","kind":"Deployment","name":"web"},
      "updatePolicy":{"updateMode":"Initial"},
      "resourcePolicy":{"containerPolicies":[
        {"containerName":"*","oomBumpUpRatio":"1.5","memoryAggregationIntervalSeconds":3600,
         "controlledResources":["memory","gpu"],"maxAllowed":{"cpu":2}},
        {"containerName":"proxy","mode":"Off","controlledResources":[]}]}}})";
  const engine::Settings settings = ReadSettings(Json(text), {.window_count = 3});
  EXPECT_EQ(ReadVpa(Json(text)).target, (ObjectRef{"apps/v1", "Deployment", "web"}));
  EXPECT_EQ(NameOf(settings.update_mode), "Initial");
  EXPECT_THAT(settings.whole_cores, ElementsAre("app"));
  EXPECT_THAT(settings.containers.at(0).controlled, ElementsAre(false, true));
  EXPECT_EQ(settings.containers[0].max_allowed[model::kCpu].value().Milli(), 2000);
  EXPECT_TRUE(settings.containers.at(1).off);
  EXPECT_THAT(settings.containers[1].controlled, ElementsAre(false, false));
  EXPECT_THAT(settings.memory_rules.at(0).rules,
              testing::FieldsAre(std::chrono::hours(1), 3, 1.5, 104857600));
  EXPECT_EQ(settings.memory_rules.at(1).rules.oom_bump_ratio, 1.2) << "policies are never combined";
  const kube::Value bad = Json(absl::StrReplaceAll(text, {{"1.5", "much"}}));
  ReadSettings(bad, {});
  EXPECT_FALSE(bad.status().ok());
}

constexpr std::string_view kStatus =
    R"({"recommendation":{"containerRecommendations":[{"containerName":"app",)"
    R"("target":{"cpu":"587m","memory":"1238659775"},)"
    R"("uncappedTarget":{"cpu":"587m","memory":"1238659775"},)"
    R"("lowerBound":{"cpu":"559m","memory":"1180340057"},)"
    R"("upperBound":{"cpu":"14913m","memory":"31470355978"}}]},)"
    R"("conditions":[{"type":"Foreign","status":"Unknown"},{"type":"RecommendationProvided",)"
    R"("status":"True","lastTransitionTime":"2025-01-01T00:00:00Z"}],"observedGeneration":7})";

TEST(VpaStatusTest, IsWrittenOnlyWhenItMatters) {
  model::Fixture f;
  f.Steady(0, 1);
  const engine::Advice recommendation = engine::AdviceFor(f.workload);
  const VpaStatus wanted = ComposeStatus(recommendation, {.generation = 7, .has_pods = true},
                                         VpaStatus::Read(Json(std::string(kStatus))), Hour(5));
  EXPECT_EQ(StatusPatch(wanted, recommendation),
            absl::StrCat(R"([{"op":"add","path":"/status","value":)", kStatus, "}]"));
  const struct {
    std::string_view from, to;  // how the stored status differs
    double tolerance;
    Change want;
  } kCases[] = {
      {"587m", "0.587", 0, Change::kNone},       {"14913m", "15", 0.01, Change::kNone},
      {"14913m", "14914m", 0, Change::kBounds},  {"559m", "550m", 0.01, Change::kBounds},
      {"587m", "588m", 0.5, Change::kMore},      {":7}", ":6}", 0.5, Change::kMore},
      {"\"True", "\"False", 0.5, Change::kMore}, {"\"app", "\"old", 0.5, Change::kMore},
  };
  for (const auto& c : kCases) {
    const VpaStatus stored = VpaStatus::Read(Json(absl::StrReplaceAll(kStatus, {{c.from, c.to}})));
    EXPECT_EQ(Compare(stored, wanted, c.tolerance), c.want) << c.to;
  }
}

TEST(VpaStatusTest, SaysWhyThereIsNoRecommendation) {
  const VpaStatus status = ComposeStatus({}, {.target_problem = "bad"},
                                         VpaStatus::Read(Json(std::string(kStatus))), Hour(5));
  constexpr std::string_view kNoPods =
      R"("reason":"NoPodsMatched","message":"No pods match this VPA object",)"
      R"("lastTransitionTime":"2025-01-01T05:00:00Z"})";
  EXPECT_THAT(
      StatusPatch(status, {}),
      testing::AllOf(
          HasSubstr(R"("recommendation":{},)"),
          HasSubstr(R"([{"type":"ConfigUnsupported","status":"True","message":"bad")"),
          HasSubstr(absl::StrCat(R"("NoPodsMatched","status":"True",)", kNoPods)),
          HasSubstr(absl::StrCat(R"("RecommendationProvided","status":"False",)", kNoPods))));
}

TEST(TargetTest, ExplainsInUpstreamsWords) {
  std::map<std::string, Controller> controllers;
  const auto own = [&](const char* name, const char* kind, const char* owner) {
    controllers[name].owner = std::make_unique<ObjectRef>("x/v1", kind, owner);
  };
  controllers["web"];
  own("child", "Deployment", "web");
  own("operated", "Database", "unscalable");
  own("orphan", "Deployment", "missing");
  own("static", "Node", "n1");
  own("loop", "Deployment", "loop");
  own("early", "Database", "unanswered");
  const auto find = [&](const ObjectRef& ref) -> absl::StatusOr<const Controller*> {
    if (ref.name == "unanswered") return NotKnownYet();
    const std::string name(ref.name);
    if (!controllers.contains(name)) return absl::NotFoundError("no " + name);
    return &controllers[name];
  };
  const auto checking = [](std::string_view name, std::string_view cause) {
    return absl::StrCat("Error checking if target v1.Job/", name,
                        " is a topmost well-known or scalable controller: ", cause);
  };
  const struct {
    ObjectRef target;
    std::string want;
  } kCases[] = {
      {{"v1", "Job", "web"}, "ok"},
      {{"v1", "Job", "operated"}, "ok"},
      {{"v1", "Job", "early"}, ""},
      {{},
       "Cannot read targetRef. Reason: targetRef not defined. If this is a v1beta1 object, switch "
       "to v1"},
      {{"v1", "Job", "x"}, "Cannot read targetRef. Reason: no x"},
      {{"x/v1", "App", "x"},
       "Cannot read targetRef. Reason: unhandled targetRef x/v1 / App / x, last error no x"},
      {{"a/b/c", "App", "web"},
       "Cannot read targetRef. Reason: unexpected GroupVersion string: a/b/c"},
      {{"v1", "Job", "child"},
       "The target v1.Job/child has a parent controller but it should point to a topmost "
       "well-known or scalable controller"},
      {{"v1", "Job", "orphan"}, checking("orphan", "no missing")},
      {{"v1", "Job", "loop"}, checking("loop", "cycle detected in ownership chain")},
      {{"v1", "Job", "static"},
       checking("static",
                "unhandled targetRef x/v1 / Node / n1, last error node is not a valid owner")},
  };
  for (const auto& c : kCases) {
    const auto got = ResolveTarget(c.target, find);
    EXPECT_EQ(got.ok() ? "ok" : got.status().message(), c.want);
  }
}

}  // namespace
}  // namespace vpa::recommender
