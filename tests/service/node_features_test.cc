// --fit-nodes and --capacity-metrics, which share the watch of pods with sizing.
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/service/matchers.h"
#include "tests/service/rig.h"

namespace vpa::recommender {
namespace {

using model::kCpu;

struct Features {
  std::string_view name;
  bool fit_nodes;
  bool capacity_metrics;
};

class NodeFeaturesTest : public testing::TestWithParam<Features> {
 protected:
  NodeFeaturesTest() {
    rig.options.fit_nodes = GetParam().fit_nodes;
    rig.options.capacity_metrics = GetParam().capacity_metrics;
    rig.server.Put("nodes", NodeJson("small", 400));
    rig.AddApp("web");
  }

  Rig rig;
};

INSTANTIATE_TEST_SUITE_P(, NodeFeaturesTest,
                         testing::Values(Features{"Fit", true, false},
                                         Features{"Metrics", false, true},
                                         Features{"Both", true, true}),
                         [](const auto& info) { return std::string(info.param.name); });

TEST_P(NodeFeaturesTest, OneWatchOfPodsFeedsSizingAndNodes) {
  rig.server.Put("pods", PodJson({.app = "big", .unschedulable = true}));
  rig.Start();
  rig.RunLoops(1);
  rig.AddApp("late");
  rig.server.Put("pods", PodJson({.app = "big", .index = 1, .unschedulable = true}));
  rig.RunLoops(1);

  EXPECT_EQ(rig.server.Count({"list", "pods"}), 1);
  EXPECT_EQ(rig.server.Count({"watch", "pods"}), 1);
  for (const std::string_view app : {"web", "late"}) {
    SCOPED_TRACE(app);
    EXPECT_THAT(rig.Published(app), IsTargetFor(kGi));
    // 500m is in the bucket that ends at 511m; with 15% more, 587m.
    EXPECT_EQ(rig.Published(app, kCpu, "uncappedTarget"), 587);
    EXPECT_EQ(rig.Published(app, kCpu), GetParam().fit_nodes ? 400 : 587);
  }
  if (GetParam().capacity_metrics) {
    EXPECT_EQ(rig.Metric("snug_capacity_unschedulable_pods_count"), 2);
  }

  rig.server.Delete("pods", kShop, "web-0");
  rig.server.Delete("pods", kShop, "big-0");
  rig.RunLoops(1);
  EXPECT_TRUE(rig.HasCondition("web", "NoPodsMatched"));
  if (GetParam().capacity_metrics) {
    EXPECT_EQ(rig.Metric("snug_capacity_unschedulable_pods_count"), 1);
  }
}

TEST(NodeFitTest, FollowsEachChangeThatBearsOnTheRoom) {
  Rig rig;
  rig.options.fit_nodes = true;
  rig.server.Put("nodes", NodeJson("small", 400));
  rig.AddApp("web");
  rig.Start();
  const auto target = [&] {
    rig.RunLoops(2);
    return rig.Published("web", kCpu);
  };
  const auto pin = [&](std::string_view pod) {
    rig.server.Edit("pods", kShop, pod, R"({"spec": {"nodeSelector": {"size": "small"}}})");
  };
  EXPECT_EQ(target(), 400);
  rig.server.Put("nodes", NodeJson("large", 500));
  rig.server.Edit("nodes", "", "small", R"({"metadata": {"labels": {"size": "small"}}})");
  EXPECT_EQ(target(), 500);

  rig.server.Put("pods", PodJson({.app = "web", .index = 1}));
  EXPECT_EQ(target(), 500);
  pin("web-1");
  EXPECT_EQ(target(), 400) << "the newest pod has changed";
  rig.server.Delete("pods", kShop, "web-1");
  EXPECT_EQ(target(), 500) << "an older one is the newest again";

  rig.server.Put("pods", PodJson({.app = "web", .index = 2, .unschedulable = true}));
  rig.server.Edit("pods", kShop, "web-2", R"({"metadata": {"ownerReferences": [
      {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "controller": true}]}})");
  pin("web-2");
  EXPECT_EQ(target(), 400) << "a pending pod is the newest";
  rig.server.Delete("pods", kShop, "web-2");
  EXPECT_EQ(target(), 500);

  rig.server.Put("limitranges", R"({"metadata": {"namespace": "shop", "name": "most"},
      "spec": {"limits": [{"type": "Container", "max": {"cpu": "300m"}}]}})");
  EXPECT_EQ(target(), 300);
}

// Enough pods for the analysis to get a thread, and enough VPAs for the sweep to take two slices.
TEST(LargeClusterTest, NothingThatHappensDuringTheAnalysisOrTheSweepIsLost) {
  Rig rig;
  rig.options.capacity_metrics = true;
  rig.options.shadow = true;
  rig.server.Put("nodes", NodeJson("small", 400));
  for (int i = 0; i < 1100; ++i) {
    rig.AddApp(absl::StrCat("web", i));
    rig.server.Put("pods", PodJson({.app = "big", .index = i, .unschedulable = true}));
  }
  rig.Start();
  rig.RunLoops(1);
  EXPECT_EQ(rig.Metric("vpa_recommender_aggregate_container_states_count"), 1100);
  rig.server.Delete("pods", kShop, "big-0");
  // The thread takes real time, which the loops do not.
  for (int loop = 0; loop < 100 && rig.Metric("snug_capacity_unschedulable_pods_count") == 1100;
       ++loop)
    rig.RunLoops(1);
  EXPECT_EQ(rig.Metric("snug_capacity_unschedulable_pods_count"), 1099);
  EXPECT_GT(rig.Metric(R"(snug_capacity_last_activity{activity="findUnneeded"})"), 0);
}

TEST_P(NodeFeaturesTest, APendingPodIsSizedOnlyOnceItRuns) {
  rig.server.Put("pods", PodJson({.app = "web", .index = 1, .unschedulable = true}));
  rig.server.SetUsage(kShop, "web-1", {500, 8 * kGi});
  rig.Start();
  rig.RunLoops(1);
  EXPECT_EQ(rig.Find("web").value().pods, 1);
  EXPECT_THAT(rig.Published("web"), IsTargetFor(kGi));

  rig.server.Put("pods", PodJson({.app = "web", .index = 1}));
  rig.RunLoops(1);
  EXPECT_EQ(rig.Find("web").value().pods, 2);
  EXPECT_THAT(rig.Published("web"), IsTargetFor(8 * kGi));
}

TEST_P(NodeFeaturesTest, OtherNamespacesAreNotSized) {
  rig.options.ns = kShop;
  rig.server.Put("pods", PodJson({.app = "web", .ns = "other", .oom_killed = model::kStart}));
  rig.server.Put("pods", PodJson({.app = "big", .ns = "other", .unschedulable = true}));
  rig.Start();
  rig.RunLoops(5);
  EXPECT_EQ(rig.server.Count({"list", "pods"}), 1);
  EXPECT_EQ(rig.server.Count({"list", "pods", ""}), 1);
  EXPECT_EQ(rig.Metric("vpa_recommender_aggregate_container_states_count"), 1);
  EXPECT_EQ(rig.CountedKills(), 0);
  EXPECT_THAT(rig.Published("web"), IsTargetFor(kGi));
  if (GetParam().capacity_metrics) {
    EXPECT_EQ(rig.Metric("snug_capacity_unschedulable_pods_count"), 1);
  }
}

TEST_P(NodeFeaturesTest, ANamespacedRecommenderWorksWithoutTheClusterWideList) {
  rig.options.ns = kShop;
  rig.server.Fail({"", "pods", ""}, absl::StatusCode::kPermissionDenied);
  rig.Start();
  rig.RunLoops(20);
  EXPECT_EQ(rig.server.Count({"list", "pods", kShop}), 1);
  EXPECT_THAT(rig.Published("web"), IsTargetFor(kGi));
  // The refused lists go on, and must not make the pod seem gone.
  EXPECT_EQ(rig.history("web").aggregate().sample_count, 20);
  EXPECT_TRUE(rig.CheckHealth().ok());
}

TEST_P(NodeFeaturesTest, NodeFeedsAreInTheMetrics) {
  rig.Start();
  rig.RunLoops(2);
  EXPECT_EQ(rig.Metric(R"(snug_feed_attempts_total{feed="nodes"})"), 2);  // a list and a watch
  EXPECT_EQ(rig.Metric(R"(snug_feed_attempts_total{feed="pods"})"), 2);
  EXPECT_EQ(rig.Metric(R"(snug_feed_failures_total{feed="nodes"})"), 0);
  // That the server has no MachineSets is no error.
  EXPECT_EQ(rig.Metric(R"(snug_errors_total{type="feed"})"), 0);
}

TEST_P(NodeFeaturesTest, AFailingNodeFeedCountsAsAnErrorOfEachLoop) {
  rig.server.Fail({"list", "nodes"}, absl::StatusCode::kPermissionDenied);
  rig.Start();
  rig.RunLoops(3);
  EXPECT_EQ(rig.Metric(R"(snug_errors_total{type="feed"})"), 3);
  EXPECT_EQ(rig.Published("web", kCpu), 587);

  rig.server.Heal();
  const int refused = rig.server.Count({"list", "nodes"});
  rig.RunLoops(2);
  EXPECT_EQ(rig.Metric(R"(snug_errors_total{type="feed"})"), 3);
  EXPECT_EQ(rig.Metric(R"(snug_feed_failures_total{feed="nodes"})"), refused);
}

}  // namespace
}  // namespace vpa::recommender
