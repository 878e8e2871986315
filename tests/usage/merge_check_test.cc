#include "usage/merge_check.h"

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_split.h"
#include "base/json.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kube/value.h"

namespace vpa::usage {
namespace {

// Each series is "POD name=value ...".
std::string Judge(const std::vector<std::string>& all) {
  MergeCheck merge_check({"container", "allowed"});
  kube::Document document;
  for (const std::string& text : all) {
    const std::vector<std::string_view> words = absl::StrSplit(text, ' ');
    std::map<std::string, std::string> labels = {{"container", "app"}};
    for (size_t i = 1; i < words.size(); ++i) {
      const std::pair<std::string, std::string> label = absl::StrSplit(words[i], '=');
      labels[label.first] = label.second;
    }
    const std::string json = ToText(labels);
    merge_check.Add(words[0], labels["container"],
                    Series(*document.Parse(kube::Encoding::kJson, json), {}));
  }
  std::string verdict = "merged";
  const absl::Status status = merge_check.Check({}, [&](std::string_view) { verdict = "warned"; });
  return status.ok() ? verdict : "refused";
}

TEST(MergeCheckTest, MergesOnlyWhatIsOneWorkload) {
  const struct {
    std::string_view name;
    std::vector<std::string> series;
    std::string_view want;
  } kCases[] = {
      {"two clusters", {"db-0 cluster=a", "db-1 cluster=b"}, "refused"},
      {"one pod name in both", {"db-0 cluster=a", "db-0 cluster=b"}, "refused"},
      {"different containers", {"db-0 env=a", "db-1 env=b container=c"}, "refused"},
      {"one name in two projects", {"db-0 project_id=a", "db-0 project_id=b"}, "refused"},
      {"virtual clusters", {"db-0 host_namespace=a", "db-0 host_namespace=b"}, "refused"},
      {"one has no label", {"db-0", "db-1 cluster=b"}, "refused"},
      {"an unknown label", {"db-0 fleet=a", "db-1 fleet=b"}, "refused"},
      {"on different nodes", {"db-0 fleet=a node=x", "db-0 fleet=b node=y"}, "refused"},
      {"with different ids",
       {"db-0 fleet=a id=/p/aaaaaaaaaaaa", "db-0 fleet=b id=/p/bbbbbbbbbbbb"},
       "refused"},
      {"an id that is not unique", {"db-0 site=a id=/db", "db-0 site=b id=/db"}, "refused"},
      {"a job for each", {"db-0 job=a", "db-1 job=b"}, "refused"},
      {"a node's cluster",
       {"db-0 alpha_eksctl_io_cluster_name=a", "db-1 alpha_eksctl_io_cluster_name=b"},
       "refused"},

      {"no name in common", {"db-0 cluster=a", "web-0 cluster=b"}, "warned"},
      {"a replica or another cluster", {"db-0 side=a", "db-0 side=b"}, "warned"},
      {"perhaps a node's label",
       {"db-0 team=a kubernetes_io_os=linux", "db-1 team=b kubernetes_io_os=linux"},
       "warned"},

      {"named replicas", {"db-0 __replica__=a", "db-0 __replica__=b"}, "merged"},
      {"shards", {"db-0 prometheus_shard=0", "db-1 prometheus_shard=1"}, "merged"},
      {"replicas by id",
       {"db-0 side=a id=/cri-0123456789ab.scope", "db-0 side=b name=0123456789ab"},
       "merged"},
      {"scraped twice", {"db-0 job=a id=/aaaaaaaaaaaa", "db-0 job=b", "db-1 job=b"}, "merged"},
      {"a label that was added",
       {"db-0", "db-1 cluster=a", "web-0 id=/aaaaaaaaaaaa", "web-0 id=/aaaaaaaaaaaa cluster=a"},
       "merged"},
      {"one value in two cases", {"db-0 cluster=Prod", "db-1 cluster=prod"}, "merged"},
      {"nodes",
       {"db-0 instance=x zone=a karpenter_sh_capacity_type=spot", "db-1 instance=y"},
       "merged"},
      {"some nodes' cluster", {"db-0 alpha_eksctl_io_cluster_name=a", "db-1"}, "merged"},
      {"a label of each workload", {"db-0 app=db", "web-0 app=web"}, "merged"},
      {"a label of each container", {"db-0 tier=a", "db-0 tier=b container=c"}, "merged"},
      {"by the user's word", {"db-0 allowed=a", "db-1 allowed=b"}, "merged"},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.name);
    EXPECT_EQ(Judge(c.series), c.want);
    EXPECT_EQ(Judge({c.series.rbegin(), c.series.rend()}), c.want);
  }
}

}  // namespace
}  // namespace vpa::usage
