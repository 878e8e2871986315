#include "cli/verify/pod_events.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/duration.h"
#include "base/status.h"
#include "net/event_loop.h"
#include "usage/prometheus_client.h"
#include "usage/promql.h"
#include "usage/survey.h"

namespace vpa::cli {
namespace {

namespace promql = usage::promql;
using Counts = verify::PodEvents::Counts;

constexpr int64_t kMostSteps = 10'000;  // Prometheus refuses over 11,000
constexpr int64_t kFewestSteps = 12;
constexpr absl::Duration kLongestRange = absl::Hours(27 * 24);
constexpr size_t kMaxPoints = 10'000'000;

class Reader {
 public:
  Reader(const usage::PrometheusOptions& prometheus, const usage::FetchOptions& options,
         usage::PrometheusClient& client)
      : prometheus_(prometheus), options_(options), client_(client), step_(prometheus.resolution) {}

  absl::Status ReadRestarts(std::optional<Counts>& restarts) {
    const std::string all = Select(usage::kRestartsMetric, "", "max_over_time", Range());
    ASSIGN_OR_RETURN(const std::optional<int64_t> first_ms, FirstSeen(all));
    if (!first_ms) return absl::OkStatus();
    ASSIGN_OR_RETURN(const Points counters, Read(ByRun(all) + " > 0"));
    restarts.emplace();
    for (const auto& [key, points] : counters) {
      double last = 0;
      for (const auto& [time_ms, value] : points) {
        // What a counter holds at first happened before the history. A fall is a new pod's count.
        const double more = time_ms == *first_ms ? 0 : value < last ? value : value - last;
        if (more > 0) (*restarts)[key.first][time_ms] += static_cast<int64_t>(std::min(more, 1e4));
        last = value;
      }
    }
    return absl::OkStatus();
  }

  absl::Status ReadStuck(std::optional<Counts>& stuck) {
    const auto pending = [&](std::string_view function, std::string_view suffix) {
      return Select("kube_pod_status_phase", R"(,phase="Pending")", function, suffix);
    };
    ASSIGN_OR_RETURN(const std::optional<int64_t> first_ms,
                     FirstSeen(pending("max_over_time", Range())));
    if (!first_ms) return absl::OkStatus();
    const std::string earlier = " offset " + FormatPrometheusDuration(verify::kStuck);
    ASSIGN_OR_RETURN(const Points pods, Read(absl::StrCat(ByRun(pending("", "")), " > 0 and ",
                                                          ByRun(pending("", earlier)), " > 0")));
    stuck.emplace();
    for (const auto& [key, points] : pods) {
      for (const auto& [time_ms, value] : points) (*stuck)[key.first][time_ms] = 1;
    }
    return absl::OkStatus();
  }

 private:
  // By pod and the rest of the labels, and then by time.
  using Points = std::map<std::pair<std::string, std::string>, std::map<int64_t, double>>;

  std::string Range() const { return absl::StrCat("[", FormatPrometheusDuration(step_), "]"); }

  // A scrape that does not honour an exporter's labels renames those that clash with its own.
  std::string Select(std::string_view metric, std::string_view matchers, std::string_view function,
                     std::string_view suffix) const {
    const auto in = [&](std::string_view label, std::string_view more) {
      return absl::StrCat(function, "(", metric, "{",
                          promql::And(promql::Is(label, options_.ns), prometheus_.schema.filters),
                          matchers, more, "}", suffix, ")");
    };
    return in("namespace", R"(,exported_namespace="")") + " or " + in("exported_namespace", "");
  }

  // The maximum, since a pod may be scraped more than once.
  static std::string ByRun(std::string_view series) {
    return absl::StrCat("max by (pod, exported_pod, container, exported_container, uid) (", series,
                        ")");
  }

  absl::StatusOr<std::optional<int64_t>> FirstSeen(std::string_view series) {
    ASSIGN_OR_RETURN(const Points counts, Read(absl::StrCat("count(", series, ")")));
    if (counts.empty()) return std::nullopt;
    return counts.begin()->second.begin()->first;
  }

  absl::StatusOr<Points> Read(const std::string& query) {
    Points points;
    size_t count = 0;
    const auto add = [&](const usage::Series& series) {
      const auto label = [&](std::string_view name) {
        const std::string_view exported = series.Label(absl::StrCat("exported_", name));
        return exported.empty() ? series.Label(name) : exported;
      };
      const std::pair<std::string, std::string> key(
          label("pod"), absl::StrCat(label("container"), "/", series.Label("uid")));
      series.ForEachPoint([&](int64_t time_ms, double value) {
        if (++count <= kMaxPoints) points[key][time_ms] = value;
      });
    };
    int64_t most = std::clamp<int64_t>(kLongestRange / step_, 1, kMostSteps);
    for (int64_t left = std::max<int64_t>(prometheus_.length / step_, 1); left > 0;) {
      const int64_t steps = std::min(left, most);
      const absl::Time start = options_.end - (left - 1) * step_;
      usage::Query piece = {
          "query_range", {{"query", query}, {"step", absl::StrCat(absl::ToInt64Seconds(step_))}}};
      piece.Between(start, start + (steps - 1) * step_);
      const absl::Status status =
          net::Await<absl::StatusOr<usage::Reply>>(client_.loop(), [&](auto done) {
            return client_.Run(piece, add, done);
          }).status();
      if (count > kMaxPoints) {
        return absl::ResourceExhaustedError(
            "there are over 10 million points; lower --history-length");
      }
      if (absl::IsResourceExhausted(status) && steps > kFewestSteps) {
        most = steps / 2;
        continue;
      }
      RETURN_IF_ERROR(status);
      left -= steps;
    }
    return points;
  }

  const usage::PrometheusOptions& prometheus_;
  const usage::FetchOptions& options_;
  usage::PrometheusClient& client_;
  const absl::Duration step_;
};

}  // namespace

absl::StatusOr<verify::PodEvents> FetchPodEvents(const usage::PrometheusOptions& prometheus,
                                                 const usage::FetchOptions& options) {
  net::EventLoop loop;
  ASSIGN_OR_RETURN(const auto client, usage::PrometheusClient::Create(loop, prometheus.server,
                                                                      {.warn = options.warn}));
  Reader reader(prometheus, options, *client);
  const auto tolerate = [&](std::string_view what, const absl::Status& status) {
    if (status.ok() || absl::IsUnavailable(status)) return status;
    options.warn(absl::StrCat(what, " in ", options.ns, " are left out: ", status.message()));
    return absl::OkStatus();
  };
  verify::PodEvents events;
  RETURN_IF_ERROR(tolerate("Restarts", reader.ReadRestarts(events.restarts)));
  RETURN_IF_ERROR(tolerate("Past Pending pods", reader.ReadStuck(events.stuck)));
  return events;
}

}  // namespace vpa::cli
