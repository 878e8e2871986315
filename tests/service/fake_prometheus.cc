#include "tests/service/fake_prometheus.h"

#include <map>
#include <set>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "tests/service/objects.h"

namespace vpa::recommender {
namespace {

constexpr std::string_view kCpuMetric = "container_cpu_usage_seconds_total";
constexpr std::string_view kMemoryMetric = "container_memory_working_set_bytes";

struct Series {
  std::map<std::string, std::string> labels;
  int64_t value;
};

// A number of seconds; 0 if absent. Neither those nor metric names are ever escaped.
int64_t Parameter(std::string_view form, std::string_view name) {
  for (const std::string_view field : absl::StrSplit(form, '&')) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(field, '=');
    if (parts.first == name) return std::stoll(parts.second);
  }
  return 0;
}

std::string LabelsOf(const Series& series) {
  std::vector<std::string> pairs;
  pairs.reserve(series.labels.size());
  for (const auto& [name, value] : series.labels) {
    pairs.push_back(absl::StrFormat(R"("%s":"%s")", name, value));
  }
  return absl::StrCat("{", absl::StrJoin(pairs, ","), "}");
}

std::string Result(const std::vector<Series>& all, bool range, std::string_view form) {
  std::vector<std::string> results;
  for (const Series& series : all) {
    const auto point = [&](int64_t time) {
      return absl::StrFormat(R"([%d,"%d"])", time, series.value);
    };
    std::string values = absl::StrCat(R"("value":)", point(Parameter(form, "time")));
    if (range) {
      const int64_t end = Parameter(form, "end");
      const int64_t step = Parameter(form, "step");
      std::vector<std::string> points;
      for (int64_t time = Parameter(form, "start"); time <= end; time += step) {
        points.push_back(point(time));
      }
      values = absl::StrCat(R"("values":[)", absl::StrJoin(points, ","), "]");
    }
    results.push_back(absl::StrFormat(R"({"metric":%s,%s})", LabelsOf(series), values));
  }
  return absl::StrFormat(R"({"resultType":"%s","result":[%s]})", range ? "matrix" : "vector",
                         absl::StrJoin(results, ","));
}

std::string Data(const std::vector<Series>& all, std::string_view path, std::string_view form) {
  if (absl::StrContains(path, "/query")) return Result(all, path.ends_with("_range"), form);
  std::set<std::string> items;
  for (const Series& series : all) {
    if (path.ends_with("/series")) items.insert(LabelsOf(series));
    for (const auto& [name, value] : series.labels) {
      if (path.ends_with("/labels")) items.insert('"' + name + '"');
      if (path.ends_with("/label/" + name + "/values")) items.insert('"' + value + '"');
    }
  }
  return absl::StrCat("[", absl::StrJoin(items, ","), "]");
}

}  // namespace

FakePrometheus::FakePrometheus(std::vector<Pod> pods)
    : pods_(std::move(pods)),
      server_([this](const net::SeenRequest& request, net::Responder& peer) {
        Handle(request, peer);
      }) {}

void FakePrometheus::SetMode(Mode mode) {
  const std::lock_guard lock(mutex_);
  mode_ = mode;
  changed_.notify_all();
}

void FakePrometheus::LimitRangeQueries(int limit) {
  const std::lock_guard lock(mutex_);
  range_query_limit_ = limit;
}

int FakePrometheus::CountRangeQueries() {
  const std::lock_guard lock(mutex_);
  return range_queries_;
}

void FakePrometheus::Handle(const net::SeenRequest& request, net::Responder& peer) {
  const std::pair<std::string, std::string> target = absl::StrSplit(request.target, '?');
  const bool range = target.first.ends_with("/query_range");
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return mode_ != Mode::kHanging; });
  const Mode mode = range && range_queries_ >= range_query_limit_ ? Mode::kDown : mode_;
  if (range && mode == Mode::kUp) ++range_queries_;
  lock.unlock();
  if (mode == Mode::kDown) return peer.Reply(503, "Service Unavailable");
  if (mode == Mode::kForbidden) return peer.Reply(403, "Forbidden");

  const std::string form = absl::StrCat(target.second, "&", request.body);
  std::vector<Series> named;
  for (const std::string_view metric : {kCpuMetric, kMemoryMetric}) {
    if (mode == Mode::kEmpty || !absl::StrContains(form, metric)) continue;
    for (const Pod& pod : pods_) {
      if (range && !pod.has_samples) continue;
      named.push_back({{{"__name__", std::string(metric)},
                        {"job", "kubelet"},
                        {"namespace", std::string(kShop)},
                        {"pod", pod.name},
                        {"container", "app"}},
                       metric == kCpuMetric ? pod.cores : pod.bytes});
    }
  }
  peer.Reply(200,
             absl::StrCat(R"({"status":"success","data":)", Data(named, target.first, form), "}"));
}

}  // namespace vpa::recommender
