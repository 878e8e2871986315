// Prices, the bill, the cheaper mix, added nodes and suggestions.
#include <string>

#include "absl/strings/str_replace.h"
#include "capacity/price_table.h"
#include "capacity/saved_plan.h"
#include "gmock/gmock.h"
#include "tests/capacity/scene.h"

namespace vpa::capacity {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;
using BillTest = SceneTest;

constexpr std::string_view kKarpenter = "karpenter.sh/nodepool: main, ";

std::string Typed(std::string_view name, std::string_view type, std::string_view labels = "") {
  return NodeYaml(name, absl::StrCat(labels, kTypeLabel, ": ", type));
}

// `rows` have a type, a monthly price, cores and GiB. Other nodes cost 73 a month.
AnalysisOptions Priced(const std::string& rows) {
  return {
      .prices = {
          .table = ParsePriceTable("type,monthly_price,cpu,memory,capacity_type\n" + rows).value(),
          .core_hour = 0.01,
          .gib_hour = 0,
          .rates_given = true}};
}

MATCHER_P2(Is, nodes, monthly, "") {
  return arg.nodes == nodes && std::abs(arg.monthly - monthly) < 1e-6;
}

TEST_F(BillTest, TakesEachNodesPriceFromTheBestSource) {
  AnalysisOptions options = Priced("M5.big,100\nm5.big,30,,,spot\nc5.big,200");
  options.prices.by_node = {{"a", 9}, {"c", 1}, {"e", 2}};
  const std::string spot = "cloud.google.com/gke-spot: 'true', ";
  const Analysis analysis =
      Study(Typed("a", "m5.big") + Typed("b", "m5.big", spot) + Typed("c", "r5.big") +
                Typed("d", "r5.big") + Typed("e", "c5.big", spot) + Typed("f", "c5.big", spot),
            options);
  EXPECT_THAT(analysis.bill.total.now, Is(6, 100 + 30 + 730 + 73 + 1460 + 200));
  EXPECT_THAT(analysis.bill.priced_by, ElementsAre(3, 2, 1, 0));
  EXPECT_THAT(analysis.notes, Contains("The price table lacks r5.big."));
  EXPECT_THAT(analysis.notes, Contains(HasSubstr("no spot price for 1 spot node")));
}

TEST_F(BillTest, RemovesTheNodeThatCostsMoreAndBillsByPool) {
  const Analysis analysis =
      Study(Typed("a", "cheap", "agentpool: x, ") + Typed("b", "dear", "agentpool: y, ") +
                Typed("c", "dear", "agentpool: y, ") + PodYaml("p", "a") +
                PodYaml("q", "b", {4, 4}) + PodYaml("r", "c", {8, 1}) + VpaYaml("r", "cpu: 2"),
            Priced("cheap,10\ndear,100"));
  const Bill& bill = analysis.bill;
  EXPECT_THAT(bill.total.now, Is(3, 210));
  EXPECT_THAT(bill.total.after[kToday], Is(2, 110));
  EXPECT_THAT(bill.total.after[kRightSized], Is(1, 10));
  EXPECT_THAT(bill.pools.at("y").after[kRightSized], Is(0, 0));
  EXPECT_NEAR(bill.total.Saving(kRightSized), 200, 1e-6);
}

TEST_F(BillTest, SaysWhenNoPlanHasCheckedTheSizes) {
  const auto warns = Contains(HasSubstr("cuts that a plan would hold back"));
  const std::string yaml = NodeYaml("a") + PodYaml("p", "a", {2, 1});
  const std::string vpa = VpaYaml("p", "cpu: 1");
  const Sizes planned = {.workloads = {{"shop/ReplicaSet/p", {{{"app", {1000}}}}}}};
  EXPECT_THAT(Study(yaml + vpa).notes, warns);
  EXPECT_THAT(Study(yaml + vpa, {.sizes = planned}).notes, testing::Not(warns));
  EXPECT_THAT(Study(yaml).notes, testing::Not(warns));
}

TEST_F(BillTest, PaysForTheNodesThatLargerPodsNeed) {
  const std::string yaml = NodeYaml("a", "agentpool: x") +
                           PodYaml("d", "a", {.owner = "DaemonSet"}) + PodYaml("p1", "a") +
                           PodYaml("p2", "a") + PodYaml("p3", "a");
  // Beside the DaemonSet's core, a node has room for one pod of five.
  const Analysis analysis = Study(yaml + VpaYaml("p", "cpu: 5"), Priced("other,1"));
  EXPECT_THAT(analysis.bill.total.after[kRightSized], Is(3, 3 * 73));
  EXPECT_NEAR(analysis.bill.total.Saving(kRightSized), -146, 1e-6);
  EXPECT_THAT(Study(yaml + VpaYaml("p", "cpu: 10")).notes,
              Contains(HasSubstr("would fit no node")));
}

TEST_F(BillTest, AddsNoNodePastANodePoolsLimits) {
  const Bill bill =
      Study(NodeYaml("a", kKarpenter) + PodYaml("p1", "a") + PodYaml("p2", "a") +
            PodYaml("p3", "a") + VpaYaml("p", "cpu: 6") +
            ObjectYaml("karpenter.sh/v1", "NodePool", "name: main", "spec: {limits: {cpu: 20}}"))
          .bill;
  EXPECT_EQ(bill.total.after[kRightSized].nodes, 2);
  EXPECT_THAT(bill.unplaced_pods, ElementsAre(0, 1));
}

TEST_F(BillTest, WaitingPodsTakeTheRoomThatIsFreed) {
  const std::string waiting = absl::StrReplaceAll(
      PodYaml("w", "''", {9, 1}), {{"spec: {",
                                    "status: {conditions: [{type: PodScheduled, status: 'False', "
                                    "reason: Unschedulable}]}, spec: {"}});
  const std::string yaml = NodeYaml("a") + NodeYaml("b") + PodYaml("p1", "a", {8, 1}) +
                           PodYaml("p2", "b", {8, 1}) + VpaYaml("p", "cpu: 1");
  EXPECT_EQ(Study(yaml).totals.removable[kRightSized], 1);
  EXPECT_EQ(Study(yaml + waiting).totals.removable[kRightSized], 0);
}

// Doubling the requests halves the utilization, so that two of three pods are left.
TEST_F(BillTest, AStatefulSetLosesItsHighestOrdinal) {
  const PodSpec set = {.owner = "StatefulSet"};
  const std::string yaml =
      NodeYaml("a") + NodeYaml("b") + NodeYaml("c") + PodYaml("p-10", "a", set) +
      PodYaml("p-9", "b", set) + PodYaml("p-8", "c", set) +
      ObjectYaml(
          "autoscaling/v2", "HorizontalPodAutoscaler", "name: p, namespace: shop",
          "spec: {scaleTargetRef: {kind: StatefulSet, name: p}, minReplicas: 2, maxReplicas: 9}");
  const Analysis analysis =
      Study(yaml, {.sizes = Sizes{.workloads = {{"shop/StatefulSet/p", {{{"app", {2000}}}}}}}});
  EXPECT_EQ(analysis.nodes[0].verdicts[kRightSized].utilization.requested.cpu, 0);
  EXPECT_EQ(analysis.nodes[2].verdicts[kRightSized].utilization.requested.cpu, 2000);
}

// The HPA controller takes a kind in lower case. Halving the requests doubles the two pods.
TEST_F(BillTest, FindsAnHpaWhoseTargetsKindIsInLowerCase) {
  const Analysis analysis =
      Study(NodeYaml("a") + PodYaml("p1", "a", {2, 1}) + PodYaml("p2", "a", {2, 1}) +
            VpaYaml("p", "cpu: 1") +
            ObjectYaml("autoscaling/v2", "HorizontalPodAutoscaler", "name: p, namespace: shop",
                       "spec: {scaleTargetRef: {kind: replicaset, name: p}, maxReplicas: 9}"));
  EXPECT_EQ(analysis.steps[kRightSized].added_pods.size(), 2);
  EXPECT_EQ(analysis.totals.utilization[kRightSized].requested.cpu, 4000);
}

// Two pods of 4 cores run now, and their HPA has up to 9.
TEST_F(BillTest, KeepsRoomForTheDailyPeak) {
  const std::string yaml =
      NodeYaml("a") + NodeYaml("b") + NodeYaml("c") + PodYaml("p1", "a", {4, 1}) +
      PodYaml("p2", "b", {4, 1}) +
      ObjectYaml("autoscaling/v2", "HorizontalPodAutoscaler", "name: p, namespace: shop",
                 "spec: {scaleTargetRef: {kind: ReplicaSet, name: p}, maxReplicas: 9, metrics: "
                 "[{type: External}]}");
  const auto costs = [&](int64_t today, int64_t after, int64_t millicores) {
    AnalysisOptions options = Priced("other,1");
    options.sizes = {.workloads = {{"shop/ReplicaSet/p", {{{"app", {millicores}}}, today, after}}}};
    return Study(yaml, options).bill.total;
  };
  EXPECT_THAT(costs(0, 0, 2000).after, ElementsAre(Is(1, 73), Is(1, 73)));
  EXPECT_THAT(costs(5, 7, 2000).after, ElementsAre(Is(3, 219), Is(2, 146)));
  EXPECT_THAT(costs(50, 50, 3000).after, ElementsAre(Is(5, 365), Is(3, 219)));
  // The fifth node would run only at the peak, for who knows how long.
  EXPECT_THAT(costs(9, 8, 4000).after[kRightSized], Is(4, 292));
  EXPECT_EQ(costs(9, 8, 4000).Saving(kRightSized), 0);
}

TEST_F(BillTest, FindsTheCheaperMixWithTheDaemonSetsOnEachNode) {
  const auto mix = [&](const std::string& rows, const std::string& more = "",
                       const std::string& spec = "", std::string_view pool = kKarpenter) {
    std::string yaml =
        Typed("a", "m5.big", pool) + PodYaml("d", "a", {.owner = "DaemonSet"}) + more;
    for (const char* name : {"p1", "p2", "p3", "p4"}) yaml += PodYaml(name, "a", {.spec = spec});
    const Bill bill = Study(yaml, Priced("m5.big,100\n" + rows)).bill;
    return bill.pools.begin()->second.mix_types;
  };
  const auto none = testing::IsEmpty();
  // Four pods and the DaemonSet's need five cores.
  EXPECT_THAT(mix("m5.five,50,5,5\nm5.four,40,4,4"), ElementsAre(Pair("m5.five", 1)));
  EXPECT_THAT(mix("m5.four,40,4,4\nm5.two,25,2,2"),
              ElementsAre(Pair("m5.four", 1), Pair("m5.two", 1)));
  EXPECT_THAT(mix("m5.two,25,2,2"), none);
  EXPECT_THAT(mix("m5.two,20,2,2"), ElementsAre(Pair("m5.two", 4)));
  EXPECT_THAT(mix("m5.five,50"), none);
  EXPECT_THAT(mix("m6g.five,50,5,5"), none);
  EXPECT_THAT(mix("m5.five,50,5,5,spot"), none);
  EXPECT_THAT(mix("m5.five,50,5,5", "", "", "agentpool: x, "), none);
  EXPECT_THAT(mix("m5.five,50,5,5", "", absl::StrCat("nodeSelector: {", kTypeLabel, ": m5.big}")),
              none);
  EXPECT_THAT(mix("m5.five,30,5,5\nm5.two,20,2,2", "", Affinity("podAntiAffinity", "p", "host")),
              ElementsAre(Pair("m5.two", 4)));
  const std::string agent = ObjectYaml(
      "apps/v1", "DaemonSet", "name: d, namespace: shop",
      absl::StrCat("spec: {template: {spec: {nodeSelector: {", kTypeLabel,
                   ": m5.five}, containers: [{name: c, resources: {requests: {cpu: 1}}}]}}}"));
  EXPECT_THAT(mix("m5.five,50,5,5\nm5.six,60,6,6", agent), ElementsAre(Pair("m5.six", 1)));
  EXPECT_THAT(mix("m5.five,50,5,5", "", "",
                  "karpenter.sh/nodepool: main, karpenter.sh/capacity-type: reserved, "),
              none);
  const auto node_pool = [](std::string_view spec) {
    return ObjectYaml("karpenter.sh/v1", "NodePool", "name: main",
                      absl::StrCat("spec: {", spec, "}"));
  };
  EXPECT_THAT(
      mix("t3.five,10,5,5\nc5.five,50,5,5",
          node_pool("template: {spec: {requirements: [{key: karpenter.k8s.aws/instance-category, "
                    "operator: In, values: [c, m]}]}}")),
      ElementsAre(Pair("c5.five", 1)));
  EXPECT_THAT(mix("m5.huge,50,64,64", node_pool("limits: {cpu: 32}")), none);
  EXPECT_THAT(mix("m5.five,50,5,5", node_pool("disruption: {consolidationPolicy: WhenEmpty}")),
              none);
}

TEST_F(BillTest, GivesAMachineWhoseNameWasCutToTheFirstSetThatFits) {
  const std::string stem(57, 'x');
  const auto set = [&](std::string_view end) {
    return ObjectYaml("machine.openshift.io/v1beta1", "MachineSet",
                      absl::StrCat("namespace: m, name: ", stem, end));
  };
  std::string yaml = absl::StrReplaceAll(
      NodeYaml("a"),
      {{"name: a,", absl::StrCat("name: a, annotations: {machine.openshift.io/machine: m/", stem,
                                 "-k7x2p},")}});
  for (const char* end : {"-f", "-c", "-e", "-a", "-d", "-b"}) yaml += set(end);
  EXPECT_EQ(Study(yaml).nodes.at(0).pool, stem + "-a");
  // This one's machines have 63 characters with nothing cut.
  EXPECT_EQ(Study(yaml + set("")).nodes.at(0).pool, stem);
}

TEST_F(BillTest, SuggestsWhatWouldFreeTheMost) {
  const PodSpec apart = {.spec = Affinity("podAntiAffinity", "r", "host")};
  const PodSpec scratch = {.spec = "volumes: [{name: v, emptyDir: {}}]"};
  std::string yaml = BudgetYaml("p", 0);
  for (const char* name : {"a", "b", "c", "d", "e", "f"}) yaml += NodeYaml(name);
  // Nothing would free f, and c has two causes.
  yaml += PodYaml("p1", "a") + PodYaml("p2", "b") + PodYaml("p3", "c") +
          PodYaml("q", "c", scratch) + PodYaml("z", "f", {.spec = "resourceClaims: [{name: gpu}]"});
  using testing::AllOf;
  using testing::Field;
  const auto frees = [](std::string_view change, int nodes) {
    return AllOf(Field(&Suggestion::change, change),
                 Field(&Suggestion::frees, Is(nodes, nodes * 73)));
  };
  EXPECT_THAT(Study(yaml, Priced("other,1")).bill.suggestions,
              ElementsAre(frees("Let the disruption budget shop/p allow one eviction, and set "
                                "safe-to-evict: \"true\" on ReplicaSet shop/q.",
                                3),
                          frees("Let the disruption budget shop/p allow one eviction.", 2)));
  const std::string two = NodeYaml("a") + NodeYaml("b");
  EXPECT_THAT(Study(two + PodYaml("r1", "a", apart) + PodYaml("r2", "b", apart), Priced("other,1"))
                  .bill.suggestions,
              ElementsAre(frees("Make the anti-affinity of ReplicaSet shop/r a preference.", 1)));
  EXPECT_THAT(
      Study(two + PodYaml("p", "a", {6, 1}) + PodYaml("q", "b", {1, 7}), Priced("other,1"))
          .bill.suggestions,
      ElementsAre(frees("Raise the cluster autoscaler's utilization threshold to 0.60.", 1)));
  // No change helps a node whose pods would then have no room.
  EXPECT_THAT(
      Study(two + PodYaml("p", "a", {5, 5}) + PodYaml("q", "b", {9, 9}) + BudgetYaml("p", 0))
          .bill.suggestions,
      testing::IsEmpty());
}

TEST_F(BillTest, SuggestsTheGpuThresholdForAGpuNode) {
  const auto with_gpus = [](const std::string& yaml, int gpus) {
    return absl::StrReplaceAll(yaml,
                               {{"{cpu:", absl::StrCat("{nvidia.com/gpu: ", gpus, ", cpu:")}});
  };
  // a has 3 of its 4 GPUs in use, and b 12 of 16. b has room for a's pod, but a has none for b's.
  const std::string yaml = with_gpus(NodeYaml("a"), 4) + with_gpus(PodYaml("p", "a"), 3) +
                           with_gpus(NodeYaml("b"), 16) + with_gpus(PodYaml("q", "b"), 12);
  EXPECT_THAT(Study(yaml, Priced("other,1")).bill.suggestions,
              ElementsAre(testing::Field(
                  &Suggestion::change,
                  "Raise the cluster autoscaler's GPU utilization threshold to 0.75.")));
}

TEST(PriceTableTest, ReadsItAsPeopleSaveIt) {
  for (const std::string_view text : {
           "instance_type,hourly_price,cpu,memory_gib\nm5.large,0.5,2,8",
           "Prices of 2027\n\nInstance Type;vCPUs;Memory (GiB);Price per hour\n;;;\nm5.large;2;8 "
           "GiB;0,500 €\n",
           "TYPE\tMONTHLY\tCORES\tMEMORY\tNote\n m5.large "
           "\t$365.00\t2\t8Gi\tours\nm5.large\t365\t2\t8\n",
           "type,cpu,memory,hourly\n# a "
           "remark\n\"m5.large\",2.0,8,\"0,5\"\ntype,cpu,memory,hourly\n",
       }) {
    const absl::StatusOr<PriceTable> table = ParsePriceTable(text);
    ASSERT_EQ(table.status(), absl::OkStatus()) << text;
    EXPECT_THAT(*table, ElementsAre(Pair(Pair("m5.large", false),
                                         TypePrice{"m5.large", 0.5, {2000, int64_t{8} << 30}})));
  }
}

TEST(PriceTableTest, SaysWhatIsWrong) {
  const std::string header = "instance_type,hourly_price\n";
  const std::pair<std::string, std::string_view> kCases[] = {
      {"m5.large,0.096", "start it with the line instance_type,hourly_price"},
      {"instance_type,price\nm5.large,70", "start it with the line"},
      {header, "it has no prices"},
      {header + "m5.large,0,096", "line 2: it has more cells than the header"},
      {header + "m5.large,\"1,250\"", "may be a decimal mark"},
      {header + "m5.large,", "it has no price"},
      {header + "m5.large,-1", "is not an amount"},
      {header + "m5.large,nan", "is not an amount"},
      {header + "m5 large,1", "is not an instance type"},
      {header + "m5.large,1\nM5.large,2", "line 3: M5.large has another row"},
      {"type,hourly,capacity_type\nm5.large,1,reserved", "write on-demand or spot"},
      {"type,hourly,cpu,memory\nm5.large,1,2,8192", "memory in GiB"},
      {"type,hourly,hourly_price\nm5.large,1,2", "repeats another"},
  };
  for (const auto& [text, want] : kCases)
    EXPECT_THAT(ParsePriceTable(text).status().message(), HasSubstr(want)) << text;
}

TEST(SavedPlanTest, TakesOnlyWhatTheSafeChangesChange) {
  const auto workload = [](std::string_view name, std::string_view status) {
    return absl::StrFormat(
        R"({"namespace": "shop", "kind": "Job", "name": "%s", "status": "%s", "hpa": {"outlook": )"
        R"({"today": {"most_replicas": 4}, "target": {"most_replicas": 6}, "goal": {"most_replicas": 9}}},)"
        R"("containers": [{"name": "app", "before": {"requests": {"cpu": "2", "memory": "1Gi"}},)"
        R"("after": {"requests": {"cpu": "1", "memory": "1Gi"}}, "goal": {"requests": {"cpu": "600m"}}}]})",
        name, status);
  };
  const PlanSizes sizes =
      ReadPlanSizes(absl::StrCat(R"({"version": 1, "total": {}, "workloads": [)",
                                 workload("a", "safe"), ",", workload("b", "review"), "]}"))
          .value();
  const auto is = [](const Targets& targets, int64_t peak) {
    return testing::FieldsAre(targets, 4, peak);
  };
  EXPECT_THAT(sizes.safe.workloads.at("shop/Job/a"), is({{"app", {1000}}}, 6));
  EXPECT_THAT(sizes.safe.workloads.at("shop/Job/b"), is({}, 4));
  ASSERT_EQ(sizes.others.size(), 2);
  EXPECT_THAT(sizes.others[0].workloads.at("shop/Job/b"), is({{"app", {1000}}}, 6));
  EXPECT_THAT(sizes.others[1].workloads.at("shop/Job/a"), is({{"app", {600}}}, 9));
}

TEST(SavedPlanTest, SuggestsNoChangeThatAVpaWouldOverride) {
  const PlanSizes sizes = ReadPlanSizes(R"({"version": 1, "total": {}, "workloads": [{
      "namespace": "shop", "kind": "Deployment", "name": "a", "status": "review",
      "saving": {"cpu_cores": 0.0, "memory_bytes": 0.0, "monthly": 0.0},
      "containers": [{"name": "app", "before": {"requests": {"cpu": "2"}},
                      "after": {"requests": {"cpu": "1"}}}]}]})")
                              .value();
  EXPECT_THAT(sizes.others, testing::IsEmpty());
}

}  // namespace
}  // namespace vpa::capacity
