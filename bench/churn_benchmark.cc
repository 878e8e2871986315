// Heap in use over 30 simulated days of hourly rollouts and per-minute CronJobs whose labels never
// repeat. Half of the workloads have a VPA.
#include <malloc.h>

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "benchmark/benchmark.h"
#include "kube/labels.h"
#include "kube/selector.h"
#include "recommender/cluster/cluster.h"

namespace vpa::recommender {
namespace {

constexpr int kWorkloads = 40;
constexpr int kMinutesPerDay = 24 * 60;

struct Churner {
  std::string app;
  int lifetime_minutes;
  std::string pod;
};

void Replace(Namespace& ns, Churner& workload, int minute, absl::Time now) {
  if (TrackedPod* old = ns.FindPod(workload.pod)) ns.MarkGone(*old);
  workload.pod = absl::StrCat(workload.app, "-", minute);
  ns.UpdatePod({.name = workload.pod,
                .pod_template = {kube::Labels({{"app", workload.app}, {"run", workload.pod}}),
                                 {{"main", "sidecar"}}},
                .size = {.containers = {{1}, {2}}},
                .controller = model::StableHash(workload.app)},
               now);
}

void ThirtyDaysOfChurn(benchmark::State& state) {
  while (state.KeepRunning()) {
    const size_t heap_before = mallinfo().uordblks;
    const Options options;
    Cluster cluster(options);
    Namespace& ns = cluster.FindOrAdd("churn");
    std::vector<Churner> workloads;
    for (int i = 0; i < kWorkloads; ++i) {
      const std::string app = absl::StrCat("app-", i);
      workloads.push_back({app, i % 2 == 0 ? 60 : 1});
      if (i < kWorkloads / 2) ns.SetSelector(ns.AddVpa(app), *kube::Selector::Parse("app=" + app));
    }
    ns.Relink();

    absl::Time now = absl::FromUnixSeconds(1'800'000'000);
    for (int minute = 0; minute < 30 * kMinutesPerDay; ++minute, now += absl::Minutes(1)) {
      ns.ForgetGonePods(now);
      for (Churner& workload : workloads) {
        if (minute % workload.lifetime_minutes == 0) Replace(ns, workload, minute, now);
        const int64_t load = 100 + minute * 37 % 400;
        for (const char* container : {"main", "sidecar"}) {
          ns.FindPod(workload.pod)
              ->AddSample(container, now, model::Observation::Of({load, load << 20}), now);
        }
      }
      cluster.ForEachVpa([&](Vpa& vpa) { vpa.workload().Tick(now); });
      cluster.CollectGarbage(now);
      for (const int day : {1, 10, 30}) {
        if (minute + 1 != day * kMinutesPerDay) continue;
        state.counters[absl::StrCat("KiB_on_day_", day)] =
            static_cast<double>(mallinfo().uordblks - heap_before) / 1024;
      }
    }
    // One a minute, if no history was lost.
    state.counters["samples_of_a_cronjob"] =
        static_cast<double>(ns.FindVpa("app-1")->workload().Find("main")->aggregate().sample_count);
  }
}
BENCHMARK(ThirtyDaysOfChurn)->Iterations(1)->Unit(benchmark::kSecond);

}  // namespace
}  // namespace vpa::recommender
