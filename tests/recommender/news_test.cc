#include "recommender/cluster/news.h"

#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "model/pod.h"
#include "model/workload.h"

namespace vpa::recommender {
namespace {

// The floor sets the CPU target, which makes it easy to move by exact amounts.
class NewsTest : public ::testing::Test {
 protected:
  NewsTest() { pod_.Join(workload_, std::vector<std::string>{"app"}); }

  void Sample() { pod_.AddSample("app", now_, {1, -1}, now_); }
  policy::Recommendation At(double millicores) {
    return policy::Recommend(workload_, settings_, {.pod_min_millicores = millicores});
  }
  bool Has(News::Kind kind, double millicores) {
    news_.Note(At(millicores));
    return news_.Has(kind);
  }

  const absl::Time now_ = absl::FromUnixSeconds(1'700'000'000);
  const model::Options options_;
  model::Workload workload_{options_};
  model::Pod pod_{"web-0"};
  policy::Settings settings_;
  News news_;
};

TEST_F(NewsTest, TheFirstTargetThatRestsOnUsageIsNoNews) {
  EXPECT_FALSE(Has(News::kMove, 25));
  Sample();
  EXPECT_FALSE(Has(News::kMove, 500));
}

TEST_F(NewsTest, SmallMovesAddUpToTenPercent) {
  Sample();
  for (const double millicores : {500, 525, 549, 451}) EXPECT_FALSE(Has(News::kMove, millicores));
  EXPECT_TRUE(Has(News::kMove, 450));
  EXPECT_TRUE(news_.Tell(News::kMove, At(550))
                  .starts_with("Container app: the cpu target rose from 500m to 550m: "));
  EXPECT_FALSE(Has(News::kMove, 600));
}

TEST_F(NewsTest, TheGrowthCapIsACap) {
  Sample();
  EXPECT_FALSE(Has(News::kCap, 500));
  policy::Recommendation capped = At(500);
  capped[0].resources[model::kMemory]->estimate.basis = policy::Basis::kGrowthCap;
  news_.Note(capped);
  EXPECT_TRUE(news_.Has(News::kCap));
}

TEST_F(NewsTest, ACapIsNewsEachTimeItBeginsToBind) {
  settings_.containers = {{.container = "*", .max_allowed = {kube::Quantity::FromMilli(500)}}};
  EXPECT_FALSE(Has(News::kCap, 600));
  EXPECT_FALSE(Has(News::kCap, 490));
  EXPECT_TRUE(Has(News::kCap, 600));
  EXPECT_NE(news_.Tell(News::kCap, At(600)), "");
  EXPECT_FALSE(Has(News::kCap, 700));
}

}  // namespace
}  // namespace vpa::recommender
