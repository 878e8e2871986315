#include "cli/serve/flags.h"

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_split.h"
#include "base/flags.h"
#include "base/status.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace vpa::cli {
namespace {

using model::kCpu;
using model::kMemory;

absl::StatusOr<recommender::ServiceOptions> Resolve(std::string_view line) {
  ServeFlags serve;
  FlagSet flags;
  serve.Add(flags);
  const std::vector<std::string> args =
      absl::StrSplit(line, absl::ByAnyChar(" \n"), absl::SkipEmpty());
  RETURN_IF_ERROR(flags.Parse(args).status());
  return serve.Resolve(flags);
}

// Every flag of upstream's 1.7.1. Those that decide values get one that no other has.
constexpr std::string_view kEveryFlag = R"(
  --address=:1 --profiling --kubeconfig=k --kube-api-qps=7.5 --kube-api-burst=8.9
  --vpa-object-namespace=shop --ignored-vpa-object-namespaces= --recommender-name=mine
  --recommender-interval=30s --update-worker-count=3 --memory-saver --storage=checkpoint
  --checkpoints-gc-interval=0 --checkpoints-timeout=2m --min-checkpoints=10
  --recommendation-margin-fraction=0.2 --pod-recommendation-min-cpu-millicores=5
  --pod-recommendation-min-memory-mb=6 --target-cpu-percentile=0.81 --target-memory-percentile=0.82
  --recommendation-lower-bound-cpu-percentile=0.41 --recommendation-lower-bound-memory-percentile=0.42
  --recommendation-upper-bound-cpu-percentile=0.91 --recommendation-upper-bound-memory-percentile=0.92
  --confidence-interval-cpu=1h --confidence-interval-memory=2h --cpu-histogram-decay-half-life=3h
  --memory-histogram-decay-half-life=4h --memory-aggregation-interval=5h
  --memory-aggregation-interval-count=9 --oom-bump-up-ratio=1.5 --oom-min-bump-up-bytes=2e8
  --round-cpu-millicores=50 --round-memory-bytes=1024 --humanize-memory
  --cpu-integer-post-processor-enabled --container-recommendation-max-allowed-cpu=4
  --container-recommendation-max-allowed-memory=8Gi --prometheus-address=http://p
  --prometheus-insecure --prometheus-query-timeout=5m --prometheus-cadvisor-job-name=j
  --prometheus-bearer-token= --prometheus-bearer-token-file= --username=u --password=p
  --history-length=8d --history-resolution=1h --history-cpu-metric=c --history-memory-metric=m
  --metric-for-pod-labels=up --pod-label-prefix=p --pod-namespace-label=n --pod-name-label=p
  --container-namespace-label=n --container-pod-name-label=p --container-name-label=c
  --use-external-metrics=false --external-metrics-cpu-metric=c --external-metrics-memory-metric=m
  --leader-elect --leader-elect-lease-duration=30s --leader-elect-renew-deadline=20s
  --leader-elect-retry-period=4s --leader-elect-resource-lock=leases --leader-elect-resource-name=l
  --leader-elect-resource-namespace=n --feature-gates=AllAlpha=true,InPlace=false -v 4
  --vmodule=a=1 --logtostderr=false --alsologtostderr --stderrthreshold=info
  --alsologtostderrthreshold=2 --legacy-stderr-threshold-behavior --log_dir=d --log_file=f
  --log_file_max_size=0 --log_backtrace_at=:0 --add_dir_header --skip_headers --skip_log_headers
  --one_output)";

TEST(ServeFlagsTest, EveryUpstreamFlagParsesAndLandsInItsPlace) {
  using std::chrono::hours;
  const auto service = Resolve(kEveryFlag);
  ASSERT_TRUE(service.ok()) << service.status();
  const recommender::Options& options = service->recommender;
  const auto& [cpu, memory] = options.engine.policy.classic.resources;
  EXPECT_THAT(cpu, testing::FieldsAre(0.41, 0.81, 0.91, absl::Hours(1)));
  EXPECT_THAT(memory, testing::FieldsAre(0.42, 0.82, 0.92, absl::Hours(2)));
  EXPECT_THAT(options.engine.model.half_life, testing::ElementsAre(hours(3), hours(4)));
  EXPECT_THAT(options.engine.model.memory, testing::FieldsAre(hours(5), 9, 1.5, 2e8));
  EXPECT_THAT(options.engine.round_to, testing::ElementsAre(50, 1024));
  EXPECT_EQ(options.engine.max_allowed[kCpu]->ToString(), "4");
  EXPECT_EQ(options.engine.max_allowed[kMemory]->ToString(), "8Gi");
  EXPECT_THAT(options.rate_limit, testing::FieldsAre(7.5, 8));
  EXPECT_TRUE(options.per_vpa_config);
  EXPECT_EQ(service->lease.value().renew_deadline, absl::Seconds(20));
  // These follow the interval.
  EXPECT_EQ(options.checkpoint_interval, absl::Seconds(15 * 30));
  EXPECT_EQ(service->health.max_inactivity, absl::Seconds(5 * 30));
}

TEST(ServeFlagsTest, ANamedGateBeatsAllAlpha) {
  EXPECT_FALSE(Resolve("--feature-gates=PerVPAConfig=false --feature-gates=AllAlpha=true")
                   ->recommender.per_vpa_config);
}

TEST(ServeFlagsTest, ImpossibleValuesAreRefusedWithTheFix) {
  const struct {
    std::string_view line;
    std::string_view want;
  } kCases[] = {
      {"--target-cpu-percentile=95", "such as 0.95"},
      {"--target-memory-percentile=nan", "from 0 to 1"},
      {"--update-worker-count=0", "from 1 to 10000"},
      {"--recommender-interval=0", "from 1ms"},
      {"--checkpoints-gc-interval=-1s", "from 1ms"},
      {"--memory-aggregation-interval=1d", "write hours"},
      {"--cpu-histogram-decay-half-life=0", "from 1ms"},
      {"--oom-bump-up-ratio=0.2", "1.2 adds 20%"},
      {"--recommendation-margin-fraction=-1", "0 or more"},
      {"--status-tolerance=1", "0.01 is 1%"},
      {"--max-failing-time=1s", "above --recommender-interval"},
      {"--vpa-object-namespace=a --ignored-vpa-object-namespaces=b", "remove one"},
      {"--feature-gates=InPlaceOrNever=true", "the gates are PerVPAConfig"},
      {"--stderrthreshold=loud", "INFO, WARNING"},
      {"--standalone --state-dir=d --grpc-address=localhost:1 --fit-nodes",
       "no use for --fit-nodes"},
      {"--leader-elect --leader-elect-resource-lock=endpoints", "use \"leases\""},
      {"--leader-elect --leader-elect-renew-deadline=1m", "--leader-elect-lease-duration"},
  };
  for (const auto& c : kCases) {
    EXPECT_THAT(Resolve(c.line).status().message(), testing::HasSubstr(c.want)) << c.line;
  }
}

}  // namespace
}  // namespace vpa::cli
