#include "cli/prometheus_flags.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "base/duration.h"
#include "base/read_file.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/command.h"
#include "cli/engine_flags.h"
#include "kube/credentials.h"
#include "usage/prometheus_client.h"
#include "usage/promql.h"

namespace vpa::cli {
namespace {

using usage::PrometheusSchema;
using usage::PrometheusServer;

constexpr int64_t kMaxSteps = 1'000'000;

absl::StatusOr<absl::Duration> ReadDuration(std::string_view flag, std::string_view text) {
  absl::StatusOr<absl::Duration> duration = ParsePrometheusDuration(text);
  if (!duration.ok()) duration = ParseGoDuration(text);
  RETURN_IF_ERROR(Require(duration.ok(), flag, Printable(text), "must be like 90s, 1h30m or 8d"));
  RETURN_IF_ERROR(RequirePositive(flag, *duration));
  return duration;
}

absl::Status CheckNames(const PrometheusSchema& schema) {
  for (const auto& [flag, name] : {std::pair("history-cpu-metric", schema.cpu_metric),
                                   {"history-memory-metric", schema.memory_metric}}) {
    RETURN_IF_ERROR(Require(usage::promql::IsMetricName(name), flag, Printable(name),
                            "must be a metric's name; add labels with --prometheus-label"));
  }
  for (const auto& [flag, name] : {std::pair("container-namespace-label", schema.namespace_label),
                                   {"container-pod-name-label", schema.pod_label},
                                   {"container-name-label", schema.container_label},
                                   {"pod-namespace-label", schema.pod_labels.namespace_label},
                                   {"pod-name-label", schema.pod_labels.pod_label}}) {
    RETURN_IF_ERROR(Require(name.empty() || usage::promql::IsLabelName(name), flag, Printable(name),
                            "must be a label's name: letters, digits and _"));
  }
  for (const std::string& name : schema.merged_labels) {
    RETURN_IF_ERROR(Require(usage::promql::IsLabelName(name), "prometheus-merge-label",
                            Printable(name), "must be a label's name: letters, digits and _"));
  }
  return absl::OkStatus();
}

absl::Status CheckSigning(const PrometheusServer& server) {
  const std::string& region = server.sigv4_region;
  if (region.empty()) return absl::OkStatus();
  const auto allowed = [](char c) {
    return absl::ascii_islower(c) || absl::ascii_isdigit(c) || c == '-';
  };
  RETURN_IF_ERROR(Require(std::ranges::all_of(region, allowed), "prometheus-sigv4-region",
                          Printable(region), "must be like eu-west-1"));
  const auto authorizes = [](const net::Header& header) {
    return absl::EqualsIgnoreCase(header.name, "Authorization");
  };
  return Require(server.token.empty() && server.token_file.empty() && server.username.empty() &&
                     std::ranges::none_of(server.headers, authorizes),
                 "prometheus-sigv4-region", region,
                 "cannot be used with a token, --username or an Authorization header; keep one");
}

absl::StatusOr<net::Header> ReadHeader(std::string_view text) {
  const size_t split = text.find_first_of(":=");
  net::Header header = {std::string(absl::StripAsciiWhitespace(text.substr(0, split)))};
  if (split != text.npos) header.value = absl::StripAsciiWhitespace(text.substr(split + 1));
  if (header.value.empty() || !net::Validate(header).ok()) {
    return absl::InvalidArgumentError(
        "--prometheus-header must be one line like \"X-Scope-OrgID: team-a\"");
  }
  return header;
}

void FillFromEnvironment(const char* name, std::string& value) {
  if (const char* text = std::getenv(name); text != nullptr && value.empty()) value = text;
}

}  // namespace

void PrometheusFlags::Add(FlagSet& flags, std::string default_address) {
  PrometheusServer& server = options_.server;
  server.address = std::move(default_address);
  flags.Group("Prometheus");
  flags
      .Add("prometheus-address", &server.address,
           "The URL of Prometheus or a server like it, with any path prefix.")
      .secret = true;
  flags.Add("history-length", &length_, "How far back to read.").type = "DURATION";
  flags
      .Add("history-resolution", &resolution_,
           "Each point read has the mean CPU and the peak memory of this much time.")
      .type = "DURATION";
  flags.Add("prometheus-query-timeout", &timeout_, "A query that takes longer is cut in two.")
      .type = "DURATION";
  flags.Add("prometheus-bearer-token", &server.token, "A token to send.").secret = true;
  flags.Add("prometheus-bearer-token-file", &server.token_file,
            "A file with the token, which may change while we run.");
  flags.Add("username", &server.username, "For basic authentication; or $PROMETHEUS_USERNAME.");
  flags.Add("password", &server.password, "Likewise; or $PROMETHEUS_PASSWORD.").secret = true;
  flags
      .Add("prometheus-sigv4-region", &server.sigv4_region,
           "Sign requests for Amazon's managed Prometheus in this region, with the AWS credentials "
           "that the environment names.")
      .type = "REGION";
  flags.Add("prometheus-ca-file", &server.tls.ca.file, "Trust these PEM certificates instead.");
  flags.Add("prometheus-insecure", &server.tls.insecure, "Do not verify the server's certificate.");
  FlagSet::Flag& header = flags.Add("prometheus-header", &headers_,
                                    "A header to send, such as a tenant's id. May be repeated.");
  header.type = "NAME:VALUE";
  header.secret = true;

  PrometheusSchema& schema = options_.schema;
  flags.Group("Series in Prometheus (the usual labels are found without these)");
  flags.Add("history-cpu-metric", &schema.cpu_metric, "The counter of CPU seconds.");
  flags.Add("history-memory-metric", &schema.memory_metric, "The gauge of memory bytes.");
  flags.Add("prometheus-cadvisor-job-name", &schema.job, "Read usage from this job alone.");
  flags
      .Add("prometheus-label", &filters_,
           "Read only series with this label, such as one cluster's. May be repeated.")
      .type = "NAME=VALUE";
  flags
      .Add("prometheus-merge-label", &schema.merged_labels,
           "Series that differ in this label are of one cluster. May be repeated.")
      .type = "NAME";
  flags.Add("container-namespace-label", &schema.namespace_label,
            "The namespace, in usage series.");
  flags.Add("container-pod-name-label", &schema.pod_label, "The pod, in usage series.");
  flags.Add("container-name-label", &schema.container_label,
            "The container, in usage series and external metrics.");
  flags.Add("metric-for-pod-labels", &schema.pod_labels.query,
            "A query for series that carry pods' labels.");
  flags.Add("pod-namespace-label", &schema.pod_labels.namespace_label,
            "The namespace, in those series.");
  flags.Add("pod-name-label", &schema.pod_labels.pod_label, "The pod, in those series.");
  flags.Add("pod-label-prefix", &schema.pod_labels.prefix,
            "What precedes the name of a pod's label in those series.");
}

absl::Status PrometheusFlags::CheckCredentials() const {
  const PrometheusServer& server = options_.server;
  if (server.token_file.empty()) return absl::OkStatus();
  if (!server.token.empty() && !server.username.empty()) {
    return absl::InvalidArgumentError(
        "--prometheus-bearer-token, --prometheus-bearer-token-file and --username are all set; "
        "keep one");
  }
  return WithContext("--prometheus-bearer-token-file",
                     ReadFile(server.token_file, kube::kMaxTokenBytes).status());
}

absl::StatusOr<usage::PrometheusOptions> PrometheusFlags::Options() const {
  RETURN_IF_ERROR(CheckCredentials());
  usage::PrometheusOptions options = options_;
  PrometheusServer& server = options.server;
  ASSIGN_OR_RETURN(server.query_timeout, ReadDuration("prometheus-query-timeout", timeout_));
  ASSIGN_OR_RETURN(options.length, ReadDuration("history-length", length_));
  ASSIGN_OR_RETURN(options.resolution, ReadDuration("history-resolution", resolution_));
  RETURN_IF_ERROR(Require(options.resolution % absl::Seconds(1) == absl::ZeroDuration(),
                          "history-resolution", resolution_, "must be whole seconds"));
  RETURN_IF_ERROR(Require(options.length / options.resolution <= kMaxSteps, "history-resolution",
                          resolution_,
                          "gives over a million points for --history-length; raise it"));
  if (options.schema.namespace_label.empty()) options.schema.namespace_label = "namespace";
  RETURN_IF_ERROR(CheckNames(options.schema));
  for (const std::string& text : headers_) {
    ASSIGN_OR_RETURN(server.headers.emplace_back(), ReadHeader(text));
  }
  for (const std::string& text : filters_) {
    const std::pair<std::string_view, std::string_view> parts =
        absl::StrSplit(text, absl::MaxSplits('=', 1));
    const auto [label, value] = parts;
    RETURN_IF_ERROR(Require(usage::promql::IsLabelName(label) && !value.empty(), "prometheus-label",
                            Printable(text), "must be like cluster=prod"));
    const bool quoted = value.size() >= 2 && value.starts_with('"') && value.ends_with('"');
    options.schema.filters.emplace_back(label, quoted ? value.substr(1, value.size() - 2) : value);
  }
  RETURN_IF_ERROR(CheckSigning(server));
  FillFromEnvironment("PROMETHEUS_USERNAME", server.username);
  FillFromEnvironment("PROMETHEUS_PASSWORD", server.password);
  // Making a client sends nothing, and checks the address and the files.
  net::EventLoop loop;
  RETURN_IF_ERROR(usage::PrometheusClient::Create(loop, server, {}).status());
  return options;
}

absl::Time RoundedEnd(const usage::PrometheusOptions& options, absl::Time now) {
  const absl::Duration unit = std::min(options.resolution, absl::Minutes(5));
  return absl::UnixEpoch() + absl::Floor(now - absl::UnixEpoch(), unit);
}

}  // namespace vpa::cli
