#include "usage/prometheus_trace.h"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"
#include "net/event_loop.h"
#include "usage/hpa_series.h"
#include "usage/prometheus_client.h"
#include "usage/survey.h"
#include "usage/usage_loader.h"

namespace vpa::usage {
namespace {

// A batch ends with the workload that takes it past this many containers.
constexpr size_t kBatchContainers = 100;

struct Member {
  std::string_view pod;
  const PodFacts* facts;
  const Owner* workload;
};

// By name. Where two kinds share one, the names become as kubectl would write them.
std::map<std::string, std::pair<Owner, std::vector<Member>>> GroupPods(const PodCatalog& catalog) {
  std::map<std::string, std::map<std::string, std::vector<Member>>> by_name_and_kind;
  for (const auto& [pod, facts] : catalog.pods) {
    const Owner owner = catalog.WorkloadOf(pod);
    by_name_and_kind[owner.name][owner.kind].push_back({pod, &facts});
  }
  std::map<std::string, std::pair<Owner, std::vector<Member>>> groups;
  for (auto& [name, kinds] : by_name_and_kind) {
    if (const auto unknown = kinds.find(""); unknown != kinds.end() && kinds.size() == 2) {
      std::ranges::copy(unknown->second, std::back_inserter(kinds.rbegin()->second));
      kinds.erase(unknown);
    }
    for (auto& [kind, members] : kinds) {
      const std::string shown = kinds.size() == 1 || kind.empty()
                                    ? name
                                    : absl::StrCat(absl::AsciiStrToLower(kind), "/", name);
      auto& [owner, own] = groups[shown];
      owner = {kind, shown};
      own = std::move(members);
      for (Member& member : own) member.workload = &owner;
    }
  }
  return groups;
}

// Gives every row both values, as other readers of trace files expect. The first scrape of a
// container has no CPU rate yet, so its memory goes into the next row.
class RowJoiner {
 public:
  // False if the point is held back. One with a kill never is.
  bool Complete(Point& point) {
    if (point.observed.oom_kills > 0) return true;
    const auto key = std::pair(point.pod, point.container);
    if (const auto held = held_.extract(key)) point.observed.Merge(held.mapped());
    const auto [cpu, memory] = point.observed.usage;
    if (cpu == kMissing) held_[key] = point.observed;
    return cpu != kMissing && memory != kMissing;
  }

 private:
  std::map<std::pair<size_t, std::string_view>, model::Observation> held_;
};

class Fetcher {
 public:
  Fetcher(const PrometheusOptions& prometheus, const FetchOptions& options,
          const std::function<void(Trace)>& batch)
      : prometheus_(prometheus), options_(options), batch_(batch) {}

  absl::Status Run() {
    const auto retrying = [this](const absl::Status& status) {
      client_->Warn(absl::StrCat("Prometheus: ", status.message(), "; trying again"));
    };
    ASSIGN_OR_RETURN(client_,
                     PrometheusClient::Create(loop_, prometheus_.server,
                                              {.retrying = retrying, .warn = options_.warn}));
    std::vector<std::string> namespaces = {options_.ns};
    if (options_.ns.empty()) {
      ASSIGN_OR_RETURN(namespaces,
                       net::Await<absl::StatusOr<std::vector<std::string>>>(loop_, [&](auto done) {
                         return ListNamespaces(*client_, prometheus_, options_.end, done);
                       }));
    }
    std::erase_if(namespaces, std::not_fn(options_.wanted));
    namespace_count_ = static_cast<double>(namespaces.size());
    absl::Status first_error;
    int failed = 0;
    for (const std::string& ns : namespaces) {
      const absl::Status status = FetchNamespace(ns);
      ++namespaces_done_;
      if (absl::IsUnavailable(status) || (!status.ok() && namespaces.size() == 1)) return status;
      first_error.Update(status);
      if (status.ok()) continue;
      // A namespace with no running containers is no failure.
      failed += absl::IsNotFound(status) ? 0 : 1;
      held_warnings_.push_back(
          absl::StrCat("namespace ", Quoted(ns), " is left out: ", status.message()));
    }
    if (rows_ == 0) {
      first_error.Update(absl::NotFoundError(
          "Prometheus has series of containers, but no usage in them; check --history-length"));
      return first_error;
    }
    for (const std::string& warning : held_warnings_) options_.warn(warning);
    if (failed == 0) return absl::OkStatus();
    return absl::DataLossError(
        absl::StrCat(failed, " of ", namespaces.size(), " namespaces could not be loaded"));
  }

 private:
  absl::Status FetchNamespace(const std::string& ns) {
    options_.progress(ns, namespaces_done_ / namespace_count_);
    ASSIGN_OR_RETURN(const Survey survey, net::Await<absl::StatusOr<Survey>>(loop_, [&](auto done) {
                       return SurveyNamespace(*client_, prometheus_, ns, options_.end, done);
                     }));
    HpaSeries hpas(prometheus_.schema, ns);
    if (options_.with_hpas) {
      RETURN_IF_ERROR(LookUp(hpas.TargetLookups()));
      RETURN_IF_ERROR(LookUp(hpas.SettingLookups()));
    }
    const auto groups = GroupPods(survey.catalog);
    std::vector<Member> members;
    size_t containers = 0;
    size_t pods_done = 0;
    for (const auto& [name, group] : groups) {
      for (const Member& member : group.second) {
        members.push_back(member);
        containers += member.facts->containers.size();
      }
      if (containers < kBatchContainers && name != groups.rbegin()->first) continue;
      RETURN_IF_ERROR(FetchBatch(survey, hpas, members, pods_done));
      pods_done += members.size();
      members.clear();
      containers = 0;
    }
    return absl::OkStatus();
  }

  absl::Status LookUp(std::vector<Lookup> lookups) {
    if (lookups.empty()) return absl::OkStatus();
    return net::Await<absl::Status>(loop_, [&](auto done) {
      return ScanSeries(*client_, options_.end - absl::Minutes(1), options_.end, std::move(lookups),
                        done);
    });
  }

  absl::Status FetchBatch(const Survey& survey, const HpaSeries& hpas,
                          const std::vector<Member>& members, size_t pods_done) {
    TraceBuilder builder;
    RowJoiner joiner;
    UsageRequest request = {.end = options_.end, .with_signals = true};
    for (const Member& member : members) request.pods.push_back(member.pod);
    request.step = [&](int64_t time_ms, std::span<const Point> points) {
      for (Point point : points) {
        if (!joiner.Complete(point)) continue;
        const auto& [pod, facts, workload] = members[point.pod];
        RETURN_IF_ERROR(builder.Add(
            {time_ms, survey.ns, workload->name, pod, point.container, point.observed,
             point.request, workload->kind,
             std::ranges::count(facts->init_containers, point.container) > 0, point.limit}));
      }
      return absl::OkStatus();
    };
    request.progress = [&](double fraction) {
      const double pods =
          static_cast<double>(pods_done) + fraction * static_cast<double>(members.size());
      options_.progress(
          survey.ns, (namespaces_done_ + pods / static_cast<double>(survey.catalog.pods.size())) /
                         namespace_count_);
    };
    RETURN_IF_ERROR(net::Await<absl::Status>(loop_, [&](auto done) {
      return LoadUsage(*client_, prometheus_, survey, std::move(request), done);
    }));
    Trace trace = std::move(builder).Finish();
    for (WorkloadTrace& workload : trace.workloads) workload.hpa = hpas.Of(workload);
    rows_ += trace.rows;
    if (trace.rows > 0) batch_(std::move(trace));
    return absl::OkStatus();
  }

  const PrometheusOptions& prometheus_;
  const FetchOptions& options_;
  const std::function<void(Trace)>& batch_;
  net::EventLoop loop_;
  std::unique_ptr<PrometheusClient> client_;
  double namespace_count_ = 1;
  double namespaces_done_ = 0;
  int64_t rows_ = 0;
  // Shown only if some namespace works; otherwise they all say the same as the error.
  std::vector<std::string> held_warnings_;
};

}  // namespace

absl::Status FetchTraces(const PrometheusOptions& prometheus, const FetchOptions& options,
                         const std::function<void(Trace)>& batch) {
  return Fetcher(prometheus, options, batch).Run();
}

}  // namespace vpa::usage
