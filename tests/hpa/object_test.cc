#include "hpa/object.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace vpa::hpa {
namespace {

using model::kCpu;
using model::kMemory;
using testing::ElementsAre;

Object Read(std::string_view spec, std::string_view status = "{}") {
  const std::string json = absl::StrCat(
      R"({"metadata":{"name":"h"},"spec":{"scaleTargetRef":{"kind":"Deployment","name":"web"},)",
      spec, R"(},"status":)", status, "}");
  kube::Document document;
  const kube::Value value = document.Parse(kube::Encoding::kJson, json).value();
  Object object = Object::Read(value);
  EXPECT_EQ(value.status(), absl::OkStatus());
  return object;
}

TEST(ObjectTest, TellsWhichMetricsDependOnRequests) {
  const Object object = Read(R"("minReplicas":0,"maxReplicas":9,"metrics":[
      {"type":"External","external":{"target":{"type":"AverageValue","averageValue":"5"}}},
      {"type":"Resource","resource":{"name":"cpu","target":{"type":"AverageValue","averageValue":"1"}}},
      {"type":"Resource","resource":{"name":"memory","target":{"type":"Utilization","averageUtilization":70}}},
      {"type":"ContainerResource","containerResource":{"name":"cpu","container":"app",
          "target":{"type":"Utilization","averageUtilization":150}}}])",
                             R"({"currentMetrics":[{"type":"ContainerResource","containerResource":{
          "name":"cpu","container":"app","current":{"averageUtilization":25}}}]})");
  EXPECT_EQ(*object.hpa, (Hpa{"h", 1, 9, {{kMemory, "", 0.7}, {kCpu, "app", 1.5}}, true}));
  EXPECT_THAT(object.utilization, ElementsAre(-1, 0.25));
  EXPECT_EQ(object.hpa->TargetFor("proxy", kCpu), 0);
}

TEST(ObjectTest, FillsInWhatAManifestLeavesOut) {
  EXPECT_EQ(*Read(R"("maxReplicas":3)").hpa, (Hpa{"h", 1, 3, {{kCpu, "", 0.8}}}));
  EXPECT_EQ(Read(R"("maxReplicas":3,"targetCPUUtilizationPercentage":50)").hpa->metrics[0].target,
            0.5);
  EXPECT_FALSE(Read(R"("minReplicas":3,"maxReplicas":3)").hpa->DependsOnRequests());
}

TEST(ReactTest, FollowsTheControllersArithmetic) {
  const struct {
    std::string_view name;
    Metric metric;
    int32_t replicas;
    double utilization;
    model::Amount to;  // of the app, from 1000; its sidecar keeps 1000
    int32_t want;
  } kCases[] = {
      {"a cut adds pods", {kCpu, "app", 0.6}, 6, 0.6, 600, 10},
      {"a sidecar dilutes it", {kCpu, "", 0.6}, 6, 0.6, 600, 8},
      {"within the tolerance", {kCpu, "app", 0.6}, 6, 0.6, 920, 6},
      {"a raise removes pods", {kCpu, "app", 0.6}, 9, 0.6, 2000, 5},
      {"idle at the minimum", {kCpu, "app", 0.6}, 2, 0.1, 250, 2},
      {"no status, between the bounds", {kCpu, "app", 0.6}, 6, -1, 500, 12},
      {"no status, at the minimum", {kCpu, "app", 0.5}, 2, -1, 100, 4},
      {"more pods do not relieve memory", {kMemory, "app", 0.7}, 2, 0.5, 600, 20},
  };
  for (const auto& c : kCases) {
    const Resize pod[] = {{"app", {1000, 1000}, {c.to, c.to}},
                          {"proxy", {1000, 1000}, {1000, 1000}}};
    EXPECT_EQ(React({"h", 2, 20, {c.metric}}, c.replicas, {&c.utilization, 1}, pod), c.want)
        << c.name;
  }
}

}  // namespace
}  // namespace vpa::hpa
