#include "capacity/analysis.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "capacity/activity.h"
#include "capacity/fit.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/capacity/scene.h"

namespace vpa::capacity {
namespace {

using testing::HasSubstr;
constexpr int64_t kGi = int64_t{1} << 30;

using AnalysisTest = SceneTest;

// Can pod p leave node a for node b, which is busy with q and has 4 cores and 4Gi to spare?
TEST_F(AnalysisTest, NamesWhatKeepsANode) {
  const std::string evict = "annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict";
  const std::string taint = "taints: [{key: t, effect: NoSchedule}]";
  const std::string port = "ports: [{hostPort: 80}]";
  const std::string scratch = "volumes: [{name: v, emptyDir: {}}]";
  const std::string required =
      "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
      "{nodeSelectorTerms: [{matchExpressions: [{key: host, values: [a], operator: ";
  const struct {
    PodSpec p;
    std::string_view want;  // part of "reason: detail"; empty if the node can go
    std::string b = NodeYaml("b");
    PodSpec q = {6, 6};
  } kCases[] = {
      {{4, 4}, ""},
      {{5, 1}, "cpu rules out 1"},
      {{1, 5}, "memory rules out 1"},
      {{6, 1}, "NotUnderutilized: cpu is at 60.0%"},
      {{6, 6}, "NotUnderutilized: memory"},
      {{.cores = 9, .spec = "priority: -11"}, ""},
      {{.cores = 9, .spec = "priority: -10"}, "NotUnderutilized"},
      {{.cores = 9, .metadata = "deletionTimestamp: '2027-01-15T07:58:59Z'"}, ""},
      {{.cores = 9, .metadata = "deletionTimestamp: '2027-01-15T07:59:00Z'"}, "NotUnderutilized"},
      {{}, "pods rules out 1", NodeYaml("b", "", "", 1)},
      {{}, "fits no other node", NodeYaml("b", "", "unschedulable: true")},
      {{}, "taint rules out 1", NodeYaml("b", "", taint)},
      {{.spec = "tolerations: [{key: t, operator: Exists}]"}, "", NodeYaml("b", "", taint)},
      {{.spec = "nodeSelector: {host: a}"}, "node selector"},
      {{.spec = required + "In}]}]}}}"}, "node affinity"},
      {{.spec = required + "NotIn}]}]}}}"}, ""},
      {{.container = port}, "host port", NodeYaml("b"), {6, 6, "", "", port}},
      {{.spec = Affinity("podAntiAffinity", "q", "host")}, "pod anti-affinity"},
      {{}, "pod anti-affinity", NodeYaml("b"), {6, 6, Affinity("podAntiAffinity", "p", "host")}},
      {{.spec = Affinity("podAffinity", "q", "host")}, ""},
      {{.spec = Affinity("podAffinity", "z", "host")}, "pod affinity"},
      {{.owner = ""}, "NotReplicated"},
      {{.owner = "Rollout"}, "NotReplicated"},
      {{.metadata = evict + ": 'true'}", .owner = ""}, ""},
      {{.metadata = evict + ": 'false'}"}, "NotSafeToEvictAnnotation"},
      {{.cores = 5, .owner = "DaemonSet"}, ""},
      {{.metadata = "creationTimestamp: '2027-01-15T07:30:00Z'", .ns = "kube-system"},
       "UnmovableKube"},
      {{.metadata = "creationTimestamp: '2027-01-15T06:30:00Z'", .ns = "kube-system"}, ""},
      {{.spec = scratch}, "LocalStorageRequested"},
      {{.spec = scratch, .metadata = evict + "-local-volumes: 'u,v'}"}, ""},
      {{.spec = "volumes: [{name: v, emptyDir: {medium: Memory}}]"}, ""},
      {{.spec = "volumes: [{name: v, persistentVolumeClaim: {}}]"}, "persistentVolumeClaim"},
      {{.spec = "resourceClaims: [{name: gpu}]"}, "UnmodelledConstraint"},
      {{}, "NotEnoughPdb", NodeYaml("b") + BudgetYaml("p", 0)},
      {{}, "", NodeYaml("b") + BudgetYaml("p", 1)},
      {{},
       "ControllerNotFound",
       NodeYaml("b") + "--- {apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: q}}\n"},
      {{}, "NotAutoscaled", NodeYaml("b", "agentpool: big")},
  };
  for (const auto& c : kCases) {
    const std::string yaml = NodeYaml("a") + c.b + PodYaml("p", "a", c.p) + PodYaml("q", "b", c.q);
    SCOPED_TRACE(yaml);
    const Verdict verdict = Study(yaml).nodes.at(0).verdicts[kToday];
    EXPECT_EQ(verdict.removable(), c.want.empty()) << verdict.detail;
    EXPECT_THAT(absl::StrCat(verdict.reason, ": ", verdict.detail), HasSubstr(c.want));
  }
}

TEST_F(AnalysisTest, SumsRequestsAsTheSchedulerDoes) {
  const std::string init =
      "initContainers: [{name: s, restartPolicy: Always, resources: {requests: {cpu: 2, memory: "
      "1Gi}}}, {name: i, resources: {requests: {cpu: 4, memory: 1Gi}}}], overhead: {cpu: 250m},";
  Study(PodYaml("p", "a", {1, 3, init}) +
        PodYaml("q", "a", {1, 3, init + "resources: {requests: {cpu: 8}}"}));
  EXPECT_EQ(inventory_.pods.at("shop/p").demand.Total(), (Resources{6250, 4 * kGi, 1}));
  EXPECT_EQ(inventory_.pods.at("shop/q").demand.Total(), (Resources{8250, 4 * kGi, 1}));
}

TEST_F(AnalysisTest, JudgesOnCpuAloneButStillPlacesMemory) {
  const Analysis analysis =
      Study(NodeYaml("a") + NodeYaml("b") + NodeYaml("c") + PodYaml("p", "a", {1, 7}) +
                PodYaml("q", "b", {4, 7}) + PodYaml("r", "c", {5, 1}) + VpaYaml("q", "memory: 2Gi"),
            {.measure = Measure::kCpu, .threshold = 0.4});
  EXPECT_TRUE(analysis.nodes[0].verdicts[kToday].removable());
  EXPECT_THAT(analysis.nodes[1].verdicts[kToday].detail, HasSubstr("memory rules out 1"));
  EXPECT_EQ(analysis.nodes[2].verdicts[kToday].reason, "NotUnderutilized");
  EXPECT_EQ(analysis.totals.removable[kRightSized], 2);
  EXPECT_FALSE(analysis.nodes[0].advice.value().enough);
  EXPECT_TRUE(analysis.nodes[1].advice.value().enough);
  EXPECT_EQ(analysis.nodes[1].advice.value().excess, 2 * kGi);
}

TEST_F(AnalysisTest, KeepsAPoolAtItsMinimum) {
  const std::string pool = "karpenter.sh/nodepool: x";
  const Analysis analysis = Study(NodeYaml("a", pool) + NodeYaml("b", pool) + NodeYaml("c", pool),
                                  {.pool_minima = {{"x", 2}}});
  EXPECT_EQ(analysis.totals.removable[kToday], 1);
  EXPECT_EQ(analysis.nodes[2].verdicts[kToday].reason, "NodeGroupMinSizeReached");
}

TEST_F(AnalysisTest, SaysWhatItAssumedAndLeftOut) {
  const Analysis analysis =
      Study(NodeYaml("a", "agentpool: x") + PodYaml("p", "gone") + PodYaml("q", "gone"));
  EXPECT_THAT(analysis.notes, testing::IsSupersetOf({HasSubstr("Left out 2 pods on unlisted nodes"),
                                                     HasSubstr("no bounds for 1 pool.")}));
}

TEST_F(AnalysisTest, FitsAPodToTheNodesItMayUseLessDaemons) {
  Study(NodeYaml("a") + NodeYaml("b") + PodYaml("p", "a", {.spec = "nodeSelector: {host: a}"}) +
        PodYaml("d", "a", {.cores = 2, .gibibytes = 3, .owner = "DaemonSet"}));
  Fit fit(inventory_, kNow);
  const std::vector<Space>& spaces = fit.SpacesFor(inventory_.pods.at("shop/p"));
  ASSERT_EQ(spaces.size(), 1);
  EXPECT_EQ(spaces[0].cpu, 8000);
  EXPECT_EQ(spaces[0].memory, 7 * kGi);
}

// Nodes a and b each have a pod of one core; c is empty but for a pod that cannot be read.
TEST_F(AnalysisTest, AMalformedPodKeepsItsOwnNodeOnly) {
  const Analysis analysis = Study(NodeYaml("a") + NodeYaml("b") + NodeYaml("c") +
                                  PodYaml("x", "c", {.spec = "overhead: {cpu: lots}"}) +
                                  PodYaml("p", "a") + PodYaml("q", "b"));
  EXPECT_THAT(analysis.notes, testing::Contains(HasSubstr("Pod shop/x cannot be read: \"lots\"")));
  EXPECT_TRUE(analysis.nodes[0].verdicts[kToday].removable());
  // Nobody knows how much room c has.
  EXPECT_EQ(analysis.nodes[1].verdicts[kToday].reason, "NoPlaceToMovePods");
  EXPECT_EQ(analysis.nodes[2].verdicts[kToday].reason, "UnreadablePod");
}

TEST_F(AnalysisTest, AMalformedBudgetProtectsItsWholeNamespace) {
  const Analysis analysis =
      Study(NodeYaml("a") + NodeYaml("b") + PodYaml("p", "a") +
            PodYaml("q", "b", {2, 2, "", "", "", "ReplicaSet", "other"}) +
            "--- {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: z, namespace: "
            "shop}, status: {disruptionsAllowed: some}}");
  EXPECT_EQ(analysis.nodes[0].verdicts[kToday].reason, "NotEnoughPdb");
  EXPECT_TRUE(analysis.nodes[1].verdicts[kToday].removable());
}

TEST(DumpTest, ReadsJoinedDocumentsInPiecesOfAnySize) {
  const std::string json = R"(
      {"apiVersion": "v1", "items": [{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a}"}},
        {"apiVersion": "v1", "kind": "Service"}], "kind": "List"}
      {"apiVersion": "v1", "items": [], "kind": "List"}
      {"apiVersion": "v1", "kind": "Node", "metadata": {"name": "b"}})";
  for (const size_t step : {1, 7, 1000}) {
    Inventory inventory;
    EXPECT_EQ(Load(json, inventory, step), absl::OkStatus());
    EXPECT_EQ(inventory.nodes.size(), 2);
  }
}

TEST(DumpTest, SaysWhatIsWrong) {
  const std::pair<std::string, std::string_view> kCases[] = {
      {"", "empty"},
      {R"({"items": [{"apiVersion": "v1", "kind": "Secret"})", "cut short"},
      {"NAME STATUS\na Ready", "kubectl get -o json"},
      {"a: &x 1\nb: *x", "line 2: aliases"},
      {"a: " + std::string(300, '[') + std::string(300, ']'), "too deeply"},

  };
  for (const auto& [text, want] : kCases) {
    Inventory inventory;
    EXPECT_THAT(Load(text, inventory).message(), HasSubstr(want));
  }
}

TEST(ActivityTest, ReadsBothFormsOfTheStatus) {
  const AutoscalerStatus yaml = AutoscalerStatus::Parse(
      "clusterWide:\n  unregistered: 2\n  longUnregistered: 1\nnodeGroups:\n- unregistered: 9\n  "
      "maxSize: 5");
  EXPECT_EQ(yaml.unregistered, 2);
  EXPECT_EQ(yaml.node_groups, 1);
  const AutoscalerStatus text = AutoscalerStatus::Parse(
      "Cluster-wide:\n Health: (ready=3 longUnregistered=4)\nNodeGroups:\n (minSize=1, maxSize=3)");
  EXPECT_EQ(text.unregistered, std::nullopt);
  EXPECT_EQ(text.long_unregistered, 4);
  EXPECT_EQ(text.node_groups, 1);
}

TEST(ActivityTest, IsUnsafePastBothLimits) {
  EXPECT_TRUE(IsSafeToAutoscale(3, 3));
  EXPECT_TRUE(IsSafeToAutoscale(9, 20));
  EXPECT_FALSE(IsSafeToAutoscale(4, 8));
}

}  // namespace
}  // namespace vpa::capacity
