#include "recommender/cluster/quota_shares.h"

#include <deque>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "tests/model/fixture.h"

namespace vpa::recommender {
namespace {

using model::Amount;
using model::kGi;
using model::kMemory;

// Each VPA has two pods that request 1Gi and use 4Gi.
class QuotaSharesTest : public testing::Test {
 protected:
  Vpa& Add(std::string_view name) {
    Vpa& vpa = vpas_.emplace_back("shop", name, options_);
    for (int i = 0; i < 2; ++i) {
      engine::Pod& pod = vpa.workload().Observe(absl::StrCat(name, i), "app");
      pod.SetSize("app", {.request = {100, kGi}});
      pod.AddSample("app", kNow, model::Observation::Of({100, 4 * kGi}), kNow);
    }
    return vpa;
  }
  void Share(Amount hard, std::vector<Quota::Scope> scopes = {}) {
    Quota quota = {.name = "team", .scopes = std::move(scopes)};
    quota.hard[Quota::kRequests][kMemory] = hard;
    std::vector<Vpa*> all;
    all.reserve(vpas_.size());
    for (Vpa& vpa : vpas_) all.push_back(&vpa);
    ShareQuotas({&quota, 1}, all, [](Vpa& vpa) { return vpa.workload().Advise(); });
  }
  static Amount Target(const Vpa& vpa) {
    const auto advice = vpa.workload().Advise().containers.at(0).resources[kMemory];
    return AmountOf(kMemory, advice.value_or(engine::ResourceAdvice()).target);
  }

  static constexpr absl::Time kNow = absl::FromUnixSeconds(1'704'067'200);
  const engine::Options options_;
  std::deque<Vpa> vpas_;
};

TEST_F(QuotaSharesTest, TheRoomIsGivenOnceInOrderOfName) {
  const Vpa& second = Add("b");
  const Vpa& first = Add("a");
  Share(6 * kGi);
  EXPECT_EQ(Target(first), 2 * kGi);
  EXPECT_EQ(Target(second), kGi);
}

TEST_F(QuotaSharesTest, AnEvictedPodKeepsItsPlace) {
  Vpa& vpa = Add("a");
  vpa.set_replicas(3);
  Share(6 * kGi);
  EXPECT_EQ(Target(vpa), 2 * kGi);
}

TEST_F(QuotaSharesTest, AQuotaOfAnotherScopeCapsNothing) {
  const Vpa& vpa = Add("a");
  Share(2 * kGi, {{"Terminating"}});
  EXPECT_GT(Target(vpa), 4 * kGi);
}

}  // namespace
}  // namespace vpa::recommender
