// Topology spread, pod affinity, volumes and disruption budgets. tests/e2e has the real scheduler.
#include <string>

#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "tests/capacity/scene.h"

namespace vpa::capacity {
namespace {

using testing::HasSubstr;
using ConstraintsTest = SceneTest;

// A node that stays, since the pod `z<name>` fills 60% of it.
std::string BusyNode(const std::string& name, std::string_view labels, std::string_view spec = "") {
  return NodeYaml(name, labels, spec) + PodYaml("z" + name, name, {6, 6});
}

std::string SpreadOver(std::string_view key, std::string_view more = "") {
  return absl::StrFormat(
      "topologySpreadConstraints: [{maxSkew: 1, topologyKey: %s, whenUnsatisfiable: DoNotSchedule, "
      "labelSelector: {matchLabels: {app: p}}, %s}],",
      key, more);
}

// Pod p1 is on a, and p2 on b. Can p1 join p2?
TEST_F(ConstraintsTest, ASpreadCountsTheDomainsThatTheSchedulerDoes) {
  const std::string honor = "nodeTaintsPolicy: Honor,";
  const std::string tainted = BusyNode("c", "zone: y", "taints: [{key: t, effect: NoSchedule}]");
  const std::string foreign = BusyNode("c", "zone: y, disk: slow");
  const std::string fast =
      "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: "
      "{nodeSelectorTerms:"
      " [{matchExpressions: [{key: disk, operator: DoesNotExist}]}]}}},";
  const struct {
    std::string_view name;
    std::string spec;
    std::string_view zone_of_b;
    std::string more;
    bool goes;
  } kCases[] = {
      {"one zone", SpreadOver("zone"), "x", "", true},
      {"too few domains", SpreadOver("zone", "minDomains: 2"), "x", "", false},
      {"the cordoned node's zone still counts", SpreadOver("zone"), "w", "", false},
      {"unless taints are honored", SpreadOver("zone", honor), "w", "", true},
      {"and the pod does not tolerate all",
       SpreadOver("zone", honor) + "tolerations: [{operator: Exists}]", "w", "", false},
      {"an empty, tainted zone", SpreadOver("zone"), "x", tainted, false},
      {"which may be left out", SpreadOver("zone", honor), "x", tainted, true},
      {"a zone that its affinity excludes", SpreadOver("zone") + fast, "x", foreign, true},
      {"which may be counted", SpreadOver("zone", "nodeAffinityPolicy: Ignore") + fast, "x",
       foreign, false},
      {"a label that nodes lack", SpreadOver("rack"), "x", "", false},
      {"by node", SpreadOver("host"), "x", "", false},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.name);
    EXPECT_THAT(
        FateOfFirst(NodeYaml("a", "zone: x") + BusyNode("b", absl::StrCat("zone: ", c.zone_of_b)) +
                    PodYaml("p1", "a", {.spec = c.spec}) + PodYaml("p2", "b") + c.more),
        HasSubstr(c.goes ? "goes" : "topology spread rules out 1"));
  }
}

TEST_F(ConstraintsTest, MatchLabelKeysNarrowASpread) {
  const auto pod = [](std::string_view name, std::string_view node, int version) {
    return ObjectYaml("v1", "Pod",
                      absl::StrFormat("name: %s, namespace: shop, labels: {app: p, v: '%d'}, "
                                      "ownerReferences: [{kind: Job, name: p, controller: true}]",
                                      name, version),
                      absl::StrFormat("spec: {nodeName: %s, %s}", node,
                                      SpreadOver("host", "matchLabelKeys: [v]")));
  };
  const std::string start = NodeYaml("a") + BusyNode("b", "") + pod("p1", "a", 1);
  EXPECT_EQ(FateOfFirst(start + pod("p2", "b", 2)), "goes");
  EXPECT_THAT(FateOfFirst(start + pod("p2", "b", 1)), HasSubstr("topology spread"));
}

std::string Terms(std::string_view kind, std::string_view terms) {
  return absl::StrFormat("affinity: {%s: {requiredDuringSchedulingIgnoredDuringExecution: [%s]}}",
                         kind, terms);
}

TEST_F(ConstraintsTest, OnePodMustMeetAllOfSeveralAffinities) {
  const auto fate = [&](std::string_view second) {
    const std::string terms = absl::StrCat(
        "{labelSelector: {matchLabels: {app: q}}, topologyKey: host}, {topologyKey: zone, "
        "labelSelector: {matchExpressions: [{key: app, operator: In, values: [",
        second, "]}]}}");
    return FateOfFirst(NodeYaml("a", "zone: x") + BusyNode("b", "zone: x") + PodYaml("q", "b") +
                       PodYaml("p", "a", {.spec = Terms("podAffinity", terms)}));
  };
  EXPECT_EQ(fate("q, z"), "goes");
  EXPECT_THAT(fate("z"), HasSubstr("pod affinity rules out 1"));
}

TEST_F(ConstraintsTest, APodFollowsTheOneThatItNeeds) {
  EXPECT_EQ(FateOfFirst(NodeYaml("a") + BusyNode("b", "") + PodYaml("q", "a") +
                        PodYaml("p", "a", {2, 2, Affinity("podAffinity", "q", "host")})),
            "goes");
}

TEST_F(ConstraintsTest, ANamespaceSelectorGoesByTheNamespacesLabels) {
  const auto fate = [&](std::string_view wanted, const std::string& namespaces) {
    const std::string term = absl::StrCat(
        "{labelSelector: {matchLabels: {app: q}}, topologyKey: host, namespaceSelector: "
        "{matchLabels: {",
        wanted, "}}}");
    return FateOfFirst(NodeYaml("a") + BusyNode("b", "") + PodYaml("q", "b", {.ns = "bank"}) +
                       PodYaml("p", "a", {.spec = Terms("podAntiAffinity", term)}) + namespaces);
  };
  const std::string bank = ObjectYaml("v1", "Namespace", "name: bank, labels: {tier: gold}");
  EXPECT_EQ(fate("tier: tin", bank), "goes");
  EXPECT_THAT(fate("tier: gold", bank), HasSubstr("pod anti-affinity"));
  EXPECT_THAT(fate("tier: tin", ""),
              HasSubstr("UnmodelledConstraint: pod shop/p depends on a namespaceS"));
  EXPECT_EQ(fate("kubernetes.io/metadata.name: mint", ""), "goes");
  EXPECT_THAT(fate("kubernetes.io/metadata.name: bank", ""), HasSubstr("pod anti-affinity"));
}

std::string WithClaim(const std::string& pod, std::string_view node, std::string_view claim) {
  return PodYaml(pod, node,
                 {.spec = absl::StrCat(
                      "volumes: [{name: v, persistentVolumeClaim: {claimName: ", claim, "}}]")});
}

std::string VolumeYaml(const std::string& name, std::string_view spec,
                       std::string_view labels = "") {
  return ObjectYaml("v1", "PersistentVolumeClaim", "namespace: shop, name: " + name,
                    "spec: {volumeName: " + name + "}") +
         ObjectYaml("v1", "PersistentVolume",
                    absl::StrCat("name: ", name, ", labels: {", labels, "}"),
                    absl::StrCat("spec: {", spec, "}"));
}

// Node b is in zone x, and has one volume of the driver d.
TEST_F(ConstraintsTest, AVolumeMustReachItsNewNode) {
  const std::string csi = "csi: {driver: d},";
  const auto in_zone = [](std::string_view zone) {
    return absl::StrCat("nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: ",
                        kZoneLabel, ", operator: In, values: [", zone, "]}]}]}}");
  };
  const auto limit = [](std::string_view driver, int count) {
    return ObjectYaml(
        "storage.k8s.io/v1", "CSINode", "name: b",
        absl::StrFormat("spec: {drivers: [{name: %s, allocatable: {count: %d}}]}", driver, count));
  };
  const std::pair<std::string, std::string_view> kCases[] = {
      {VolumeYaml("v", csi + in_zone("x")), "goes"},
      {VolumeYaml("v", csi + in_zone("y")), "volume node affinity rules out 1"},
      {VolumeYaml("v", csi, "failure-domain.beta.kubernetes.io/zone: w__x"), "goes"},
      {VolumeYaml("v", csi, "topology.kubernetes.io/zone: y"), "volume node affinity"},
      {VolumeYaml("v", csi) + limit("d", 2), "goes"},
      {VolumeYaml("v", csi) + limit("d", 1), "attach limit rules out 1"},
      {VolumeYaml("v", csi) + limit("other", 9), "CSI driver rules out 1"},
      {VolumeYaml("v", "awsElasticBlockStore: {}") + limit("ebs.csi.aws.com", 0), "attach limit"},
      {VolumeYaml("v", "nfs: {}") + limit("d", 0), "goes"},
      {VolumeYaml("v", "hostPath: {}"), "depends on the hostPath"},
      {"", "the persistentVolumeClaim v, whose volume is not known"},
      {VolumeYaml("v", csi) + WithClaim("r", "a", "v"), "a ReadWriteOnce volume that it shares"},
      {VolumeYaml("v", csi + "accessModes: [ReadWriteMany]") + WithClaim("r", "a", "v") +
           limit("d", 2),
       "goes"},
  };
  for (const auto& [more, want] : kCases) {
    SCOPED_TRACE(more);
    EXPECT_THAT(FateOfFirst(NodeYaml("a") + BusyNode("b", absl::StrCat(kZoneLabel, ": x")) +
                            WithClaim("p", "a", "v") + WithClaim("q", "b", "w") +
                            VolumeYaml("w", csi) + more),
                HasSubstr(want));
  }
}

TEST_F(ConstraintsTest, ANodeThatIsBeingDeletedTakesNoPods) {
  const std::string going = absl::StrReplaceAll(
      NodeYaml("b"), {{"labels:", "deletionTimestamp: '2027-01-15T07:59:00Z', labels:"}});
  EXPECT_THAT(FateOfFirst(NodeYaml("a") + going + PodYaml("p", "a") + PodYaml("q", "b", {6, 6})),
              HasSubstr("fits no other node"));
}

// Its three pods are all on a.
TEST_F(ConstraintsTest, ABudgetBlocksOnlyIfItNeverAllowsAnEviction) {
  const auto budget = [](const std::string& name, std::string_view spec,
                         std::string_view status = "") {
    return ObjectYaml("policy/v1", "PodDisruptionBudget", "namespace: shop, name: " + name,
                      absl::StrFormat("spec: {selector: {matchLabels: {app: p}}, %s}, status: {%s}",
                                      spec, status));
  };
  const std::pair<std::string, std::string_view> kCases[] = {
      {budget("x", "maxUnavailable: 1", "disruptionsAllowed: 1"), "goes"},
      {budget("x", "maxUnavailable: 1", "disruptionsAllowed: 0, expectedPods: 3"), "goes"},
      {budget("x", "maxUnavailable: 1%"), "goes"},
      {budget("x", "minAvailable: 2"), "goes"},
      {budget("x", "minAvailable: 66%"), "goes"},
      {budget("x", "minAvailable: 67%"), "never allows"},
      {budget("x", "minAvailable: 3"), "never allows"},
      {budget("x", "minAvailable: 3", "expectedPods: 4"), "goes"},
      {budget("x", "maxUnavailable: 0"), "never allows"},
      {budget("x", "maxUnavailable: 1", "conditions: [{reason: SyncFailed}]"), "never allows"},
      {budget("x", "maxUnavailable: 0%"), "never allows"},
      {budget("x", "maxUnavailable: 1") + budget("y", "maxUnavailable: 1"),
       "two disruption budgets"},
  };
  for (const auto& [more, want] : kCases) {
    SCOPED_TRACE(more);
    EXPECT_THAT(FateOfFirst(NodeYaml("a") + BusyNode("b", "") + PodYaml("p1", "a") +
                            PodYaml("p2", "a") + PodYaml("p3", "a") + more),
                HasSubstr(want));
  }
}

}  // namespace
}  // namespace vpa::capacity
