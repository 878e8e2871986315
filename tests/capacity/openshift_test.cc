#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "capacity/autoscaler.h"
#include "capacity/pool_size.h"
#include "capacity/scale_annotations.h"
#include "gtest/gtest.h"
#include "kube/labels.h"

namespace vpa::capacity {
namespace {

// "C/cpu=4 M/vCPU=4", where C/ and M/ stand for the two prefixes.
Annotations Parse(std::string_view text) {
  const std::string full = absl::StrReplaceAll(
      text,
      {{"C/", "capacity.cluster-autoscaler.kubernetes.io/"}, {"M/", "machine.openshift.io/"}});
  Annotations result;
  for (const std::string_view item : absl::StrSplit(full, ' ', absl::SkipEmpty())) {
    result.insert(
        std::pair<std::string, std::string>(absl::StrSplit(item, absl::MaxSplits('=', 1))));
  }
  return result;
}

TEST(AnnotationsTest, RepairsEveryPairOnce) {
  const struct {
    std::string_view given;
    std::string_view repairs;
    int malformed = 0;
  } kCases[] = {
      {"M/vCPU=4", "C/cpu=4"},
      {"C/cpu=3500m", "M/vCPU=3500m"},
      {"C/cpu=4000m M/vCPU=4", ""},
      {"C/cpu=8 M/vCPU=4", "M/vCPU=8"},
      {"C/cpu= M/vCPU=4", "C/cpu=4"},
      {"C/cpu=four M/vCPU=4", "", 1},
      {"C/cpu=4 M/vCPU=-1", "", 1},
      {"M/memoryMb=16384", "C/memory=17179869184"},
      {"M/memoryMb=16000", "C/memory=16777216k"},
      {"C/memory=16Gi", "M/memoryMb=16384"},
      {"C/memory=16G", "M/memoryMb=15258"},
      {"C/memory=16G M/memoryMb=15258", ""},
      {"C/memory=16G M/memoryMb=16000", "M/memoryMb=15258"},
      {"C/memory=16384 M/memoryMb=16384", "", 1},
      {"M/memoryMb=16Gi M/vCPU=2", "C/cpu=2", 1},
      {"M/GPU=2", "C/gpu-count=2 C/gpu-type=nvidia.com/gpu"},
      {"M/GPU=0", "C/gpu-count=0"},
      {"C/gpu-count=0", "M/GPU=0"},
      {"C/gpu-count=1 C/gpu-type=nvidia.com/gpu", "M/GPU=1"},
      {"C/gpu-count=1 C/gpu-type=nvidia.com/gpu M/GPU=0", "M/GPU=1"},
      {"C/gpu-count=1 M/GPU=2", "M/GPU=1 C/gpu-type=nvidia.com/gpu"},
      {"C/gpu-count=1 C/gpu-type=amd.com/gpu", ""},
      {"C/gpu-count=1", ""},
      {"M/GPU=1.5", "", 1},
      {"M/maxPods=250", "C/maxPods=250"},
      {"C/maxPods=110", "M/maxPods=110"},
      {"C/maxPods=110 M/maxPods=250", "M/maxPods=110"},
      {"C/maxPods=many M/maxPods=few", "", 2},
      {"C/ephemeral-disk=100Gi C/labels=a=b,c=d C/taints=a=b:NoSchedule", ""},
      {"C/ephemeral-disk=big C/labels=a C/taints=a=b:Never", "", 3},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.given);
    Annotations annotations = Parse(c.given);
    const std::vector<Finding> findings = CheckAnnotations(annotations);
    EXPECT_EQ(Repairs(findings), Parse(c.repairs));
    EXPECT_EQ(std::ranges::count(findings, Finding::Kind::kMalformed, &Finding::kind), c.malformed);
    for (const auto& [key, value] : Repairs(findings)) annotations[key] = value;
    EXPECT_EQ(Repairs(CheckAnnotations(annotations)), Annotations());
  }
}

TEST(AnnotationsTest, DescribeATemplateNode) {
  const std::optional<Node> node = TemplateNode(
      {.annotations = Parse("C/cpu=8 M/vCPU=4 M/memoryMb=1024 C/labels=a=new C/taints=t:NoExecute"),
       .node_labels = kube::Labels({{"a", "old"}, {"b", "kept"}})});
  ASSERT_TRUE(node);
  EXPECT_EQ(node->allocatable, (Resources{8000, 1 << 30, 110}));
  EXPECT_EQ(node->labels.Find("a"), "new");
  EXPECT_EQ(node->labels.Find("b"), "kept");
  EXPECT_TRUE(node->HasTaint("t"));
  EXPECT_FALSE(TemplateNode({.annotations = Parse("C/cpu=x M/vCPU=4 M/memoryMb=1024")}));
}

TEST(AutoscalerTest, AcceptsEachRangeUpToItsEdges) {
  const struct {
    AutoscalerSettings settings;
    bool valid;
    int64_t ceiling = 500;
  } kCases[] = {
      {{.max_nodes_total = 2}, false},
      {{.max_nodes_total = 3}, true},
      {{.max_nodes_total = 500}, true},
      {{.max_nodes_total = 501}, false},
      {{.max_nodes_total = 90}, true, 90},
      {{.max_nodes_total = 91}, false, 90},
      {AutoscalerSettings::Defaults(90), true, 90},
      {{.max_pod_grace_period = -1}, false},
      {{.max_pod_grace_period = 0}, true},
      {{.max_pod_grace_period = 1}, false},
      {{.max_pod_grace_period = 599}, false},
      {{.max_pod_grace_period = 600}, true},
      {{.max_pod_grace_period = 2147483647}, true},
      {{.max_pod_grace_period = 2147483648}, false},
      {{.max_node_provision_time = "14m59s"}, false},
      {{.max_node_provision_time = "15m"}, true},
      {{.max_node_provision_time = "1h"}, true},
      {{.max_node_provision_time = "1h1s"}, false},
      {{.max_node_provision_time = "20"}, false},
      {{.pod_priority_threshold = -2147483649}, false},
      {{.pod_priority_threshold = -2147483648}, true},
      {{.pod_priority_threshold = 1000000000}, true},
      {{.pod_priority_threshold = 1000000001}, false},
  };
  for (const auto& c : kCases) {
    EXPECT_EQ(c.settings.Validate(c.ceiling).ok(), c.valid) << c.settings.ToJson();
  }
}

PoolSize Fixed(int64_t replicas) { return {replicas}; }
PoolSize Scaled(int64_t min, int64_t max) { return {min, Bounds{min, max}}; }

TEST(PoolTest, AcceptsEachSizeUpToItsEdges) {
  for (const PoolSize& size : {Fixed(0), Scaled(0, 1), Scaled(3, 3)}) {
    EXPECT_TRUE(Validate(size).ok());
  }
  for (const PoolSize& size :
       {Fixed(-1), Fixed(2147483648), Scaled(-1, 1), Scaled(0, 0), Scaled(4, 3)}) {
    EXPECT_FALSE(Validate(size).ok());
  }
}

// The other pools have 4 to 6 nodes, and the ceiling is 20.
TEST(PoolTest, GivesEachCheckAtItsLevel) {
  const struct {
    std::optional<PoolSize> before;
    PoolSize after;
    int64_t limit;
    std::string_view want;
  } kCases[] = {
      {{}, Fixed(4), 10, ""},
      {{}, Scaled(0, 4), 10, "1info"},
      {{}, Scaled(0, 5), 10, "1info 2warning"},
      {{}, Fixed(6), 10, "2warning"},
      {{}, Fixed(7), 10, "2warning 3warning"},
      {{}, Fixed(16), 10, "2warning 3warning"},
      {{}, Fixed(17), 10, "2warning 3warning 4error"},
      {{}, Scaled(6, 9), 10, "1info 2warning"},
      {{}, Scaled(7, 9), 10, "1info 2warning 5error"},
      {Fixed(8), Scaled(7, 9), 10, "1info 2warning 5error"},
      {Scaled(7, 9), Scaled(8, 9), 10, "1info 2warning 5error"},
      {Scaled(7, 9), Scaled(7, 12), 10, "1info 2warning 3warning"},
      {{}, Scaled(16, 99), 0, ""},
      {{}, Scaled(17, 99), 0, "4error"},
  };
  for (const auto& c : kCases) {
    std::vector<std::string> got;
    for (const PoolCheck& check :
         CheckPools({{Fixed(3), Scaled(1, 3)}, c.before, c.after, c.limit, 20})) {
      got.push_back(
          absl::StrCat(check.number, PoolCheck::kLevelNames[static_cast<size_t>(check.level)]));
    }
    EXPECT_EQ(absl::StrJoin(got, " "), c.want) << c.after.least() << " to " << c.after.most();
  }
}

}  // namespace
}  // namespace vpa::capacity
