#include "cli/overview_source.h"

#include <algorithm>
#include <memory>
#include <tuple>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/time/clock.h"
#include "base/read_file.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/engine_flags.h"
#include "cli/overview_reader.h"
#include "cli/plan_view.h"
#include "kube/credentials.h"

namespace vpa::cli {
namespace {

using overview::Container;
using overview::Overview;

using model::kResources;
using model::Resource;

void AddReport(api::Report report, Overview& overview) {
  const auto key = [](const auto& named) { return std::tie(named.ns, named.name); };
  auto place = std::ranges::lower_bound(overview.workloads, key(report), {}, key);
  if (place == overview.workloads.end() || key(*place) != key(report)) {
    place = overview.workloads.insert(
        place, {.ns = report.ns, .name = report.name, .update_mode = report.update_mode});
    if (!report.target_kind.empty()) place->target = report.target_kind + "/" + report.target_name;
  }
  place->live = true;
  place->policy = report.explanation.policy;
  place->risk = report.explanation.risk;
  for (explain::Container& reasons : report.explanation.containers) {
    Container& container = place->FindOrAdd(reasons.name);
    if (container.pods == 0) container.pods = report.pods;
    for (const Resource resource : kResources) {
      const auto& own = reasons.resources[resource];
      if (!own) continue;
      overview::Sizing& sizing = container.resources[resource];
      sizing.live = own->target;
      sizing.higher_limit = std::max(sizing.higher_limit, own->higher_limit);
      // Only the server knows how long the history is.
      if (reasons.last_sample - reasons.first_sample < absl::Hours(24) &&
          sizing.safe_target() < sizing.request) {
        sizing.safe = {engine::Step::kNoEvidence, sizing.request.value_or(0)};
      }
    }
    container.SetReasons(std::move(reasons));
  }
}

}  // namespace

void OverviewSource::AddFlags(FlagSet& flags, KubectlFlags::Scope scope) {
  flags_ = &flags;
  kubectl_.Add(flags, scope);
  flags.Group("A running Snug, for live detail");
  flags.Add("server", &server_.address, "Its --grpc-address.").type = "HOST:PORT";
  flags.Add("server-tls", &server_.tls, "Use TLS on loopback too, as through a port-forward.");
  flags.Add("server-name", &server_.server_name, "The name in its certificate, if not HOST.");
  flags.Add("server-ca-file", &server_.ca_file, "Trust these PEM certificates.").type = "FILE";
  flags.Add("server-cert-file", &server_.cert_file, "A client certificate.").type = "FILE";
  flags.Add("server-key-file", &server_.key_file, "Its key.").type = "FILE";
  flags.Add("server-token-file", &token_file_, "A Kubernetes token to send.").type = "FILE";
  AddEngineFlags(flags, options_.engine);
}

absl::Status OverviewSource::Validate() const {
  for (const FlagSet::Flag& flag : flags_->flags()) {
    if (!flag.given || !flag.name.starts_with("server-") || !server_.address.empty()) continue;
    return absl::InvalidArgumentError("--" + flag.name + " has no effect without --server");
  }
  return ValidateEngineFlags(options_.engine);
}

absl::StatusOr<Overview> OverviewSource::Load(const std::string& name,
                                              explain::Detail detail) const {
  Overview overview = {.now = absl::Now(), .ns = kubectl_.Namespace()};
  if (server_.address.empty()) {
    RETURN_IF_ERROR(ReadCluster(name, detail, overview));
    return overview;
  }
  ASSIGN_OR_RETURN(std::vector<api::Report> reports, AskServer(overview.ns, name, detail));
  // A standalone server's workloads have nothing to do with the kubeconfig's cluster.
  if (std::ranges::any_of(reports, [](const auto& own) { return !own.target_kind.empty(); })) {
    overview.NoteGap("Requests and published targets are missing",
                     ReadCluster(name, detail, overview));
  }
  for (api::Report& report : reports) AddReport(std::move(report), overview);
  return overview;
}

absl::StatusOr<std::vector<api::Report>> OverviewSource::AskServer(const std::string& ns,
                                                                   const std::string& name,
                                                                   explain::Detail detail) const {
  api::ClientOptions options = server_;
  options.timeout = kubectl_.timeout();
  if (!token_file_.empty()) {
    ASSIGN_OR_RETURN(const std::string token, ReadFile(token_file_, kube::kMaxTokenBytes));
    options.token = absl::StripAsciiWhitespace(token);
  }
  const auto ask = [&]() -> absl::StatusOr<std::vector<api::Report>> {
    ASSIGN_OR_RETURN(const std::unique_ptr<api::Client> client, api::Connect(options));
    if (name.empty()) return client->List(ns, detail == explain::Detail::kFull);
    ASSIGN_OR_RETURN(api::Report report, client->Explain(ns, name));
    return std::vector{std::move(report)};
  };
  absl::StatusOr<std::vector<api::Report>> reports = ask();
  if (reports.ok()) return reports;
  return absl::Status(reports.status().code(), Printable(reports.status().message()));
}

absl::Status OverviewSource::ReadCluster(const std::string& name, explain::Detail detail,
                                         Overview& overview) const {
  ASSIGN_OR_RETURN(const std::unique_ptr<Kubectl> kubectl, kubectl_.Connect());
  RETURN_IF_ERROR(ReadOverview(*kubectl, options_, {flags_->Given("policy"), flags_->Given("risk")},
                               name, server_.address.empty() ? std::optional(detail) : std::nullopt,
                               overview));
  const auto is_off = [](const overview::Workload& own) { return own.update_mode == "Off"; };
  const bool has_more =
      overview.pods_without_vpa > 0 || std::ranges::any_of(overview.workloads, is_off);
  if (name.empty() && overview.gaps.empty() && has_more)
    AddPlanView(*kubectl, options_.engine, overview);
  return absl::OkStatus();
}

}  // namespace vpa::cli
