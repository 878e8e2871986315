#include "cli/prometheus_finder.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "kube/labels.h"
#include "kube/object_meta.h"
#include "kube/path.h"
#include "usage/prometheus_client.h"

namespace vpa::cli {
namespace {

constexpr size_t kMostTried = 8;
constexpr absl::Duration kProbeTimeout = absl::Seconds(15);

// The names that the usual charts give, the best first: a global view has the longest history.
constexpr struct Known {
  std::string_view name;
  std::string_view path;
} kKnown[] = {
    {"thanos-query", ""}, {"prometheus-operated", ""},     {"prometheus", ""},
    {"vmsingle", ""},     {"victoria-metrics-single", ""}, {"vmselect", "/select/0/prometheus"}};
// The other parts of those charts.
constexpr std::string_view kOthers[] = {
    "exporter",   "alertmanager",       "operator",       "pushgateway",     "adapter",
    "grafana",    "kube-state-metrics", "kubelet",        "coredns",         "kube-dns",
    "kube-proxy", "kube-etcd",          "kube-scheduler", "kube-controller", "grpc"};

struct Candidate {
  const Known* known;
  std::string ns;
  std::string name;
  int64_t port;
};

std::optional<Candidate> ReadCandidate(kube::Value service) {
  const kube::ObjectMeta meta = kube::ObjectMeta::Of(service);
  const kube::Labels labels = kube::Labels::Read(meta.value, 11, "labels");
  const auto* const known = std::ranges::find_if(kKnown, [&](const Known& own) {
    return absl::StrContains(meta.name, own.name) ||
           labels.Find("app.kubernetes.io/name") == own.name;
  });
  const auto names_other = [&](std::string_view other) {
    return absl::EndsWith(meta.name, other) ||
           absl::StrContains(meta.name, absl::StrCat(other, "-"));
  };
  const bool is_server =
      absl::EndsWith(meta.name, "-prometheus") || std::ranges::none_of(kOthers, names_other);
  if (known == std::end(kKnown) || !is_server) return std::nullopt;
  int64_t port = 0;
  service.Get(2, "spec").ForEachField([&](const kube::Field& field) {
    if (!field.Is(1, "ports")) return;
    const std::string_view name = field.Get(1, "name").String();
    const int64_t number = field.Get(3, "port").Int();
    if (port == 0 || number == 9090 || name == "http" || name == "web" || name == "http-web")
      port = number;
  });
  if (port == 0) return std::nullopt;
  return Candidate{known, std::string(meta.ns), std::string(meta.name), port};
}

absl::Status Probe(usage::PrometheusOptions options) {
  options.server.query_timeout = kProbeTimeout;
  options.server.patience = absl::ZeroDuration();
  net::EventLoop loop;
  ASSIGN_OR_RETURN(const auto client, usage::PrometheusClient::Create(loop, options.server, {}));
  bool has_usage = false;
  const auto reply = net::Await<absl::StatusOr<usage::Reply>>(loop, [&](auto done) {
    return client->Run(
        {"query", {{"query", absl::StrCat("count(", options.schema.memory_metric, ")")}}},
        [&](const usage::Series&) { has_usage = true; }, done);
  });
  if (absl::IsPermissionDenied(reply.status())) {
    return absl::PermissionDeniedError(
        "you may not get services/proxy there, or it needs credentials of its own");
  }
  RETURN_IF_ERROR(reply.status());
  return has_usage ? absl::OkStatus() : absl::NotFoundError("it has no usage of containers");
}

}  // namespace

absl::StatusOr<FoundPrometheus> NamedPrometheus(const PrometheusFlags& flags) {
  if (flags.address().empty()) return absl::NotFoundError("no --prometheus-address is given");
  ASSIGN_OR_RETURN(usage::PrometheusOptions options, flags.Options());
  return FoundPrometheus{"Prometheus", std::move(options)};
}

absl::StatusOr<FoundPrometheus> FindPrometheus(Kubectl& kubectl, const PrometheusFlags& flags) {
  if (!flags.address().empty()) return NamedPrometheus(flags);
  const std::string server(absl::StripSuffix(kubectl.config()->server, "/"));
  RETURN_IF_ERROR(flags.OptionsAt(server).status());
  std::vector<Candidate> candidates;
  const absl::Status listed = kubectl.List("v1", "services", "", [&](kube::Value service) {
    if (std::optional<Candidate> own = ReadCandidate(service))
      candidates.push_back(*std::move(own));
    return absl::OkStatus();
  });
  if (!listed.ok()) return absl::NotFoundError(listed.message());
  std::ranges::sort(candidates, {},
                    [](const Candidate& own) { return std::tie(own.known, own.ns, own.name); });
  if (candidates.size() > kMostTried)
    candidates.erase(candidates.begin() + kMostTried, candidates.end());

  std::vector<std::string> failures;
  for (const auto& [known, ns, name, port] : candidates) {
    const std::string path = absl::StrCat(kube::ObjectPath("v1", "services", ns, name), ":", port,
                                          "/proxy", known->path);
    ASSIGN_OR_RETURN(usage::PrometheusOptions options, flags.OptionsAt(server + path));
    options.server.api_server = kubectl.config();
    const absl::Status status = Probe(options);
    if (status.ok())
      return FoundPrometheus{"Prometheus " + kube::FullName(ns, name), std::move(options)};
    failures.push_back(absl::StrCat("Service ", kube::FullName(ns, name), ": ", status.message()));
  }
  return absl::NotFoundError(failures.empty() ? "no Service looks like one"
                                              : absl::StrJoin(failures, "; "));
}

}  // namespace vpa::cli
