#include "usage/pod_catalog.h"

#include <string>

#include "gtest/gtest.h"
#include "kube/labels.h"

namespace vpa::usage {
namespace {

bool Belongs(const PodCatalog& catalog, std::string_view pod, const Owner& target,
             std::string_view selector = "app=web") {
  return catalog.BelongsTo(pod, target, *kube::Selector::Parse(selector));
}

TEST(GuessOwnerTest, KnowsHowControllersNamePods) {
  const std::pair<std::string_view, std::optional<Owner>> kCases[] = {
      {"web-api-6dc6b6bb67-tvc2j", Owner{"Deployment", "web-api"}},
      {"web-54659879-tvc2j", Owner{"Deployment", "web"}},
      {"report-28456789-x7k2p", Owner{"CronJob", "report"}},
      {"db-12", Owner{"StatefulSet", "db"}},
      {"node-exporter-x7k2p", Owner{"", "node-exporter"}},
      {"web-redis", std::nullopt},
      {"-0", std::nullopt},
      {"", std::nullopt},
  };
  for (const auto& [pod, want] : kCases) EXPECT_EQ(GuessOwner(pod), want) << pod;
}

TEST(PodCatalogTest, ANameMustFitTheTargetsKind) {
  const PodCatalog none;
  EXPECT_TRUE(Belongs(none, "web-6dc6b6bb67-tvc2j", {"Deployment", "web"}));
  EXPECT_TRUE(Belongs(none, "web-6dc6b6bb67-tvc2j", {"Rollout", "web"}));
  EXPECT_TRUE(Belongs(none, "web-6dc6b6bb67-tvc2j", {"ReplicaSet", "web-6dc6b6bb67"}));
  EXPECT_TRUE(Belongs(none, "web-tvc2j", {"DaemonSet", "web"}));
  EXPECT_FALSE(Belongs(none, "web-api-6dc6b6bb67-tvc2j", {"Deployment", "web"}));
  EXPECT_FALSE(Belongs(none, "web-worker-tvc2j", {"Deployment", "web"}));
  EXPECT_FALSE(Belongs(none, "web-0", {"Deployment", "web"}));
  const std::string long_name(54, 'a');
  EXPECT_TRUE(Belongs(none, long_name + "-6dctvc2j", {"Deployment", long_name}));
}

TEST(PodCatalogTest, AnOwnerIsFollowedToTheTopOrGuessed) {
  PodCatalog catalog;
  catalog.pods["a"].owner = {"ReplicaSet", "web-6dc6b6bb67"};
  catalog.pods["b"].owner = {"Job", "report-28456789"};
  catalog.pods["etcd-node-1"].owner = {"Node", "node-1"};
  catalog.pods["web-0"].owner = Owner();
  EXPECT_EQ(catalog.WorkloadOf("a"), (Owner{"Deployment", "web"}));
  EXPECT_EQ(catalog.WorkloadOf("b"), (Owner{"CronJob", "report"}));
  EXPECT_EQ(catalog.WorkloadOf("etcd-node-1"), (Owner{"Pod", "etcd"}));
  EXPECT_FALSE(Belongs(catalog, "web-0", {"StatefulSet", "web"}));
  catalog.parents[{"ReplicaSet", "web-6dc6b6bb67"}] = {"Rollout", "web"};
  EXPECT_FALSE(Belongs(catalog, "a", {"Deployment", "web"}));
  EXPECT_TRUE(Belongs(catalog, "a", {"Rollout", "web"}));
}

TEST(PodCatalogTest, LabelsDecideOnlyIfTheSelectorsAreKnown) {
  PodCatalog catalog;
  const std::string key = FoldLabelKey("app_kubernetes_io_part_of");
  catalog.pods["web-0"].labels.emplace_back(std::vector<kube::Labels::Pair>{{key, "shop"}});
  const Owner named = {"StatefulSet", "web"};
  const Owner other = {"StatefulSet", "db"};
  EXPECT_TRUE(Belongs(catalog, "web-0", other, "app.kubernetes.io/partOf=shop"));
  EXPECT_FALSE(Belongs(catalog, "web-0", named, "app.kubernetes.io/part-of=bank,tier=front"));
  EXPECT_TRUE(Belongs(catalog, "web-0", named, "app.kubernetes.io/part-of=shop,tier=front"));
  EXPECT_FALSE(Belongs(catalog, "web-0", other, "app.kubernetes.io/part-of=shop,tier=front"));
  EXPECT_FALSE(Belongs(catalog, "web-0", other, "!canary"));
}

}  // namespace
}  // namespace vpa::usage
