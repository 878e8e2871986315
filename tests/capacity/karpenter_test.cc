#include <string>

#include "absl/strings/str_replace.h"
#include "capacity/schedule.h"
#include "gmock/gmock.h"
#include "tests/capacity/scene.h"

namespace vpa::capacity {
namespace {

using testing::HasSubstr;
using KarpenterTest = SceneTest;

constexpr std::string_view kPool = "karpenter.sh/nodepool: main";

std::string NodePoolYaml(std::string_view disruption) {
  return ObjectYaml("karpenter.sh/v1", "NodePool", "name: main",
                    absl::StrCat("spec: {disruption: {", disruption, "}}"));
}

// Node b is in a pool of the cluster autoscaler's, and stays. It has 9 cores and 4Gi to spare.
TEST_F(KarpenterTest, JudgesItsNodesByItsOwnRules) {
  const std::string mark = "annotations: {karpenter.sh/do-not-disrupt: ";
  const auto closed = [](std::string_view schedule, std::string_view duration) {
    return absl::StrFormat("{nodes: '0', schedule: '%s', duration: %s},", schedule, duration);
  };
  const auto budgets = [](const std::string& list) {
    return NodePoolYaml("budgets: [" + list + "]");
  };
  const struct {
    PodSpec p;
    std::string more;
    std::string_view want;
  } kCases[] = {
      {{9, 1}, "", "goes"},
      {{10, 1}, "", "cpu rules out 1"},
      {{10, 1, "priority: -100"}, "", "cpu rules out 1"},
      {{.spec = "volumes: [{name: v, emptyDir: {}}]"}, "", "goes"},
      {{.metadata = "annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'false'}"},
       "",
       "goes"},
      {{.metadata = mark + "'true'}"}, "", "DoNotDisrupt: pod shop/p"},
      {{.metadata = mark + "'true'}", .owner = "DaemonSet"}, "", "DoNotDisrupt"},
      {{.metadata = mark + "'false'}"}, "", "goes"},
      {{}, BudgetYaml("p", 0), "NotEnoughPdb"},
      {{.owner = "DaemonSet"}, BudgetYaml("p", 0), "NotEnoughPdb"},
      {{},
       NodePoolYaml("consolidationPolicy: WhenEmptyOrUnderutilized, consolidateAfter: 1h"),
       "goes"},
      {{}, NodePoolYaml("consolidateAfter: Never"), "ConsolidationDisabled"},
      {{}, NodePoolYaml("consolidationPolicy: WhenEmpty"), "ConsolidationDisabled"},
      {{.owner = "DaemonSet"}, NodePoolYaml("consolidationPolicy: WhenEmpty"), "goes"},
      {{}, NodePoolYaml("consolidationPolicy: Balanced"), "UnmodelledConstraint"},
      {{},
       ObjectYaml("karpenter.sh/v1", "NodePool", "name: main", "spec: {replicas: 1}"),
       "fixed size"},
      {{}, ObjectYaml("karpenter.sh/v1", "NodePool", "name: other"), "there is no NodePool main"},
      {{}, budgets("{nodes: 10%}"), "goes"},
      {{}, budgets("{nodes: 10%}, {nodes: '0'}"), "NodePoolBudget"},
      {{}, budgets("{nodes: 0%, reasons: [Underutilized]}"), "NodePoolBudget"},
      {{}, budgets("{nodes: '0', reasons: [Drifted, Empty]}"), "goes"},
      {{}, budgets(closed("0 9 * * mon-fri", "8h")), "goes"},
      {{}, budgets(closed("@daily", "24h")), "NodePoolBudget"},
      {{}, budgets(closed("0 9 * * *", "8h") + closed("0 17 * * *", "16h")), "NodePoolBudget"},
      {{}, budgets(closed("at nine", "1h")), "NodePoolBudget"},
  };
  for (const auto& c : kCases) {
    const std::string yaml = NodeYaml("a", kPool) + NodeYaml("b", "agentpool: other") +
                             PodYaml("p", "a", c.p) + PodYaml("q", "b", {1, 6}) + c.more;
    SCOPED_TRACE(yaml);
    EXPECT_THAT(FateOfFirst(yaml), HasSubstr(c.want));
  }
}

TEST_F(KarpenterTest, DoNotDisruptMayLastForATimeAfterThePodsStart) {
  const auto fate = [&](std::string_view duration) {
    const std::string pod = PodYaml(
        "p", "a",
        {.metadata = absl::StrCat("annotations: {karpenter.sh/do-not-disrupt: ", duration, "}")});
    return FateOfFirst(
        NodeYaml("a", kPool) + NodeYaml("b", "agentpool: other") + PodYaml("q", "b", {1, 6}) +
        absl::StrReplaceAll(pod,
                            {{"spec: {", "status: {startTime: '2027-01-15T07:00:00Z'}, spec: {"}}));
  };
  EXPECT_EQ(fate("59m"), "goes");
  EXPECT_THAT(fate("61m"), HasSubstr("DoNotDisrupt"));
}

// Karpenter's simulation leaves out only the nodes that are being deleted.
TEST_F(KarpenterTest, ANodeThatMayNotBeDisruptedStillTakesPods) {
  const std::string mark = "annotations: {karpenter.sh/do-not-disrupt: 'true'}";
  const Analysis analysis =
      Study(absl::StrReplaceAll(NodeYaml("a", kPool), {{"labels:", mark + ", labels:"}}) +
            NodeYaml("b", kPool) + PodYaml("p", "a") + PodYaml("q", "b", {8, 1}));
  EXPECT_EQ(analysis.nodes[0].verdicts[kToday].reason, "DoNotDisrupt");
  EXPECT_TRUE(analysis.nodes[1].verdicts[kToday].removable());
}

TEST_F(KarpenterTest, TheOtherAutoscalerIgnoresItsAnnotation) {
  EXPECT_EQ(
      FateOfFirst(
          NodeYaml("a") + NodeYaml("b") + PodYaml("q", "b", {6, 6}) +
          PodYaml("p", "a", {.metadata = "annotations: {karpenter.sh/do-not-disrupt: 'true'}"})),
      "goes");
}

TEST(ScheduleTest, CountsTheMinutesOfAWeek) {
  const struct {
    std::string_view schedule;
    int duration;  // in minutes, as is `want`; -1 for no schedule
    int want;
  } kCases[] = {
      {"0 9 * * MON-fri", 480, 5 * 480},
      {"*/15 * * * *", 5, 7 * 24 * 20},
      {"30 23 * * 6", 60, 60},
      {"0 0,12 * * ?", 720, 7 * 24 * 60},
      {"10/20 3 * * 0", 1, 3},
      {"@monthly", 60, 0},
      {"60 * * * *", 1, -1},
      {"* * * *", 1, -1},
      {"*/0 * * * *", 1, -1},
  };
  for (const auto& c : kCases) {
    const auto covered = CoveredMinutes(c.schedule, absl::Minutes(c.duration));
    EXPECT_EQ(covered ? static_cast<int>(covered->count()) : -1, c.want) << c.schedule;
  }
}

}  // namespace
}  // namespace vpa::capacity
