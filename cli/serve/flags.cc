#include "cli/serve/flags.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "api/endpoint.h"
#include "base/status.h"
#include "cli/command.h"
#include "cli/engine_flags.h"

namespace vpa::cli {
namespace {

// Every gate of upstream 1.4 to 1.7; earlier releases had none.
constexpr std::string_view kGates[] = {"PerVPAConfig",      "CPUStartupBoost", "InPlace",
                                       "InPlaceOrRecreate", "AllAlpha",        "AllBeta"};
constexpr int kMaxWorkers = 10'000;

// A duration flag whose default is a number of loops.
void AddInIntervals(FlagSet& flags, const char* name, absl::Duration* value, int intervals,
                    const char* help) {
  flags.Add(name, value, help).default_text = absl::StrCat(intervals, " intervals");
}

}  // namespace

void ServeFlags::Add(FlagSet& flags) {
  AddScopeFlags(flags);
  AddEngineFlags(flags, options_.recommender.engine);
  AddWriteFlags(flags);
  AddSourceFlags(flags);
  AddProcessFlags(flags);
  AddGrpcFlags(flags);
  AddLeaseFlags(flags);
  log_.Add(flags);
  AddInertFlags(flags);
}

void ServeFlags::AddScopeFlags(FlagSet& flags) {
  recommender::Options& options = options_.recommender;
  flags.Group("What to serve");
  flags.Add("kubeconfig", &kubeconfig_,
            "A kubeconfig file. Without one, the pod's service account.");
  flags.Add("recommender-name", &options.name,
            "Serve the VPAs whose spec.recommenders has this name. \"default\" also serves those "
            "that name none.");
  flags.Add("vpa-object-namespace", &options.ns, "Serve only this namespace.");
  flags.Add("ignored-vpa-object-namespaces", &ignored_namespaces_,
            "Serve all namespaces but these, separated by commas.");
  flags.Add("recommender-interval", &options.interval,
            "How often usage is sampled and recommendations are updated.");
  flags.Add("memory-saver", &options.memory_saver,
            "Keep no history for pods without a VPA. A new VPA then starts from nothing.");
  flags.Add({.name = "feature-gates",
             .type = "NAME=BOOL,...",
             .help = "PerVPAConfig=true honours the OOM and memory window settings in a VPA's "
                     "container policies.",
             .set = [this](std::string_view text) { return ParseGates(text); }});
}

void ServeFlags::AddWriteFlags(FlagSet& flags) {
  recommender::Options& options = options_.recommender;
  flags.Group("HPAs, quotas and nodes (each needs permissions of its own)");
  flags.Add(
      "with-hpas", &options.with_hpas,
      "Size a workload whose HPA depends on requests by its total demand, under either policy.");
  flags.Add("fit-quotas", &options.fit_quotas,
            "Cap recommendations so that the namespace's ResourceQuotas admit every resized pod.");
  flags.Add("fit-nodes", &options.fit_nodes,
            "Cap a pod's recommendation to the largest node that it may run on, less DaemonSets, "
            "and to its namespace's LimitRange.");
  flags.Add("capacity-metrics", &options.capacity_metrics,
            "Export metrics of nodes, pools and the cluster autoscaler as snug_capacity_*.");
  flags.Add("sync-machinesets", &options.sync_machinesets,
            "Keep OpenShift's and upstream's scale-from-zero annotations on MachineSets in step.");
  flags.Group("Writes");
  flags.Add("shadow", &options.shadow,
            "Write nothing, and export how far Snug's targets are from the published ones. For a "
            "trial beside another recommender.");
  flags.Add("status-tolerance", &options.status_tolerance,
            "Skip a status write when only the bounds moved, by less than this fraction. 0 writes "
            "every change, as upstream does.");
  flags.Add("events", &options.events,
            "Write an Event on a VPA when a target moves by 10% or more, an OOM kill is counted or "
            "a cap binds.");
  AddInIntervals(flags, "checkpoint-interval", &options.checkpoint_interval, 15,
                 "How often each history is saved. OOM kills and peaks that raise a target are "
                 "saved at once.");
  flags.Add("checkpoints-gc-interval", &options.checkpoint_gc_interval,
            "How often the checkpoints of deleted VPAs are removed.");
  flags.Add("checkpoints-timeout", &options.checkpoint_timeout,
            "How long one checkpoint request may take.");
  flags.Add("update-worker-count", &options.workers,
            "Requests in flight at once, for statuses and for checkpoints each.");
  flags.Add("kube-api-qps", &options.rate_limit.qps,
            "Requests a second, for statuses, checkpoints and reads each. Negative is unlimited.");
  flags.Add("kube-api-burst", &burst_, "Requests that may go at once after a quiet spell.");
}

void ServeFlags::AddSourceFlags(FlagSet& flags) {
  flags.Group("Where usage comes from");
  flags.Add("storage", &storage_,
            "\"prometheus\" loads every VPA's history from there and keeps no checkpoints.");
  flags.Add("seed-from-prometheus", &seed_,
            "Keep checkpoints, and load history from Prometheus for each VPA that has none.");
  flags.Add("live-signals", &live_signals_,
            "Poll Prometheus for CPU throttling and page cache, for the adaptive policy's guards.");
  flags.Add("use-external-metrics", &use_external_metrics_,
            "Read usage from external.metrics.k8s.io instead of metrics-server.");
  flags.Add("external-metrics-cpu-metric", &external_metrics_[model::kCpu],
            "The external metric with a container's cores.");
  flags.Add("external-metrics-memory-metric", &external_metrics_[model::kMemory],
            "The external metric with a container's bytes.");
  prometheus_.Add(flags, /*default_address=*/"http://prometheus.monitoring.svc");
}

absl::Status ServeFlags::ResolveSources(recommender::Options& options) const {
  RETURN_IF_ERROR(prometheus_.CheckCredentials());
  options.use_checkpoints = storage_ != "prometheus";
  RETURN_IF_ERROR(Require(options.use_checkpoints || !seed_, "storage", storage_,
                          "keeps no checkpoints, but --seed-from-prometheus does; remove one"));
  if (seed_ || !options.use_checkpoints) {
    ASSIGN_OR_RETURN(options.prometheus, prometheus_.Options());
  }
  if (live_signals_) {
    ASSIGN_OR_RETURN(options.live_signals, prometheus_.Options());
  }
  if (!use_external_metrics_) return absl::OkStatus();
  options.external_metrics = {external_metrics_, prometheus_.container_label()};
  return Require(external_metrics_ != model::PerResource<std::string>(), "use-external-metrics",
                 "true", "needs --external-metrics-cpu-metric or --external-metrics-memory-metric");
}

void ServeFlags::AddProcessFlags(FlagSet& flags) {
  flags.Group("Metrics and health");
  flags.Add("address", &options_.address, "Where /metrics and /health-check listen.");
  AddInIntervals(flags, "max-inactivity", &options_.health.max_inactivity, 5,
                 "/health-check fails when no loop has finished for this long.");
  AddInIntervals(flags, "max-failing-time", &options_.health.max_failing_time, 15,
                 "/health-check fails when no loop has succeeded for this long.");
  flags.Add("version", &version_, "Print the version and exit.");
}

void ServeFlags::AddGrpcFlags(FlagSet& flags) {
  api::Options& grpc = options_.grpc;
  flags.Group("gRPC API");
  flags.Add("grpc-address", &grpc.address,
            "Serve the API here, like 127.0.0.1:8943. Beyond loopback it needs TLS, and client "
            "certificates or tokens.");
  flags.Add("grpc-tls-cert-file", &grpc.tls.cert_file,
            "The API's certificate. Reloaded when it changes.");
  flags.Add("grpc-tls-key-file", &grpc.tls.key_file, "That certificate's key.");
  flags.Add("grpc-client-ca-file", &grpc.tls.client_ca_file,
            "Give full access to callers whose certificates this CA signed.");
  flags.Add("grpc-token-auth", &grpc.token_auth,
            "Accept Kubernetes tokens, for the namespaces in which they may read VPAs.");
  flags.Add("grpc-ingest", &grpc.ingest,
            "Take samples and OOM kills through the API, also in a cluster.");
  flags.Add("standalone", &standalone_,
            "Run with no Kubernetes: workloads and usage come through the API.");
  flags.Add("state-dir", &options_.state_dir, "The folder in which --standalone keeps history.");
}

absl::Status ServeFlags::ValidateStandalone(const FlagSet& flags) const {
  if (!standalone_) {
    return Require(options_.state_dir.empty(), "state-dir", options_.state_dir,
                   "is only for --standalone; in a cluster, history is kept in checkpoint objects");
  }
  if (options_.state_dir.empty() || options_.grpc.address.empty()) {
    return absl::InvalidArgumentError(
        "--standalone needs --state-dir and --grpc-address, like --state-dir=/var/lib/snug "
        "--grpc-address=127.0.0.1:8943");
  }
  for (const char* flag : {"kubeconfig", "leader-elect", "shadow", "storage",
                           "seed-from-prometheus", "use-external-metrics", "vpa-object-namespace",
                           "ignored-vpa-object-namespaces", "live-signals", "with-hpas",
                           "fit-quotas", "fit-nodes", "capacity-metrics", "sync-machinesets"}) {
    RETURN_IF_ERROR(Require(!flags.Given(flag), "standalone", "true",
                            absl::StrCat("has no use for --", flag, "; remove one")));
  }
  return absl::OkStatus();
}

void ServeFlags::AddLeaseFlags(FlagSet& flags) {
  flags.Group("Leader election");
  flags.Add("leader-elect", &leader_elect_,
            "Work only while holding a Lease, so that replicas can stand by.");
  flags.Add("leader-elect-lease-duration", &lease_.lease_duration,
            "How long a standby waits on a silent leader.");
  flags.Add("leader-elect-renew-deadline", &lease_.renew_deadline,
            "How long a leader rides out failed renewals.");
  flags.Add("leader-elect-retry-period", &lease_.retry_period, "The time between attempts.");
  flags.Add(
      "leader-elect-resource-name", &lease_.name,
      "The Lease's name. If the default is refused, upstream 1.2's vpa-recommender is tried.");
  flags.Add("leader-elect-resource-namespace", &lease_.ns, "The Lease's namespace.");
  flags.Add("leader-elect-resource-lock", &lock_type_, "Only \"leases\" is supported.");
}

absl::Status ServeFlags::ParseGates(std::string_view text) {
  for (const std::string_view item : absl::StrSplit(text, ',', absl::SkipWhitespace())) {
    const std::pair<std::string_view, std::string_view> parts =
        absl::StrSplit(item, absl::MaxSplits('=', 1));
    const std::string name(absl::StripAsciiWhitespace(parts.first));
    if (std::ranges::count(kGates, name) == 0) {
      return absl::InvalidArgumentError(absl::StrCat(
          "unknown feature gate ", name, "; the gates are ", absl::StrJoin(kGates, ", ")));
    }
    ASSIGN_OR_RETURN(gates_[name], ParseBool(absl::StripAsciiWhitespace(parts.second)));
  }
  return absl::OkStatus();
}

absl::StatusOr<recommender::ServiceOptions> ServeFlags::Resolve(const FlagSet& flags) const {
  recommender::ServiceOptions service = options_;
  recommender::Options& options = service.recommender;
  for (const std::string_view ns :
       absl::StrSplit(ignored_namespaces_, ',', absl::SkipWhitespace())) {
    options.ignored_namespaces.emplace_back(absl::StripAsciiWhitespace(ns));
  }
  for (const char* gate : {"AllAlpha", "PerVPAConfig"}) {
    if (gates_.contains(gate)) options.per_vpa_config = gates_.at(gate);
  }
  const auto in_intervals = [&](std::string_view flag, absl::Duration& value, int intervals) {
    if (!flags.Given(flag)) value = std::min(intervals * options.interval, kLongestDuration);
  };
  in_intervals("checkpoint-interval", options.checkpoint_interval, 15);
  in_intervals("max-inactivity", service.health.max_inactivity, 5);
  in_intervals("max-failing-time", service.health.max_failing_time, 15);
  if (leader_elect_) service.lease = lease_;
  if (leader_elect_ && !flags.Given("leader-elect-resource-name"))
    service.lease->fallback_name = kube::kOldLeaseName;
  if (standalone_ && !flags.Given("grpc-ingest")) service.grpc.ingest = true;
  if (standalone_ && !flags.Given("address")) service.address.clear();
  RETURN_IF_ERROR(ValidateStandalone(flags));
  RETURN_IF_ERROR(api::Validate(service.grpc));
  RETURN_IF_ERROR(Validate(service));
  RETURN_IF_ERROR(ResolveSources(options));
  // To upstream's client library, zero means its own default.
  if (options.rate_limit.qps == 0) options.rate_limit.qps = 5;
  options.rate_limit.burst = burst_ >= 1 ? static_cast<int>(std::min(burst_, 1e9)) : 10;
  return service;
}

absl::Status ServeFlags::Validate(const recommender::ServiceOptions& service) const {
  const recommender::Options& options = service.recommender;
  RETURN_IF_ERROR(ValidateEngineFlags(options.engine));
  RETURN_IF_ERROR(RequirePositive("recommender-interval", options.interval));
  RETURN_IF_ERROR(RequirePositive("checkpoint-interval", options.checkpoint_interval));
  RETURN_IF_ERROR(RequirePositive("checkpoints-timeout", options.checkpoint_timeout));
  if (options.checkpoint_gc_interval != absl::ZeroDuration()) {  // every loop
    RETURN_IF_ERROR(RequirePositive("checkpoints-gc-interval", options.checkpoint_gc_interval));
  }
  for (const auto& [flag, limit] :
       {std::pair("max-inactivity", service.health.max_inactivity),
        std::pair("max-failing-time", service.health.max_failing_time)}) {
    RETURN_IF_ERROR(
        Require(limit >= options.interval, flag, absl::FormatDuration(limit),
                "would fail between healthy loops; set it above --recommender-interval"));
  }
  RETURN_IF_ERROR(Require(options.workers >= 1 && options.workers <= kMaxWorkers,
                          "update-worker-count", options.workers,
                          "must be from 1 to 10000; the default is 10"));
  RETURN_IF_ERROR(Require(options.status_tolerance >= 0 && options.status_tolerance < 1,
                          "status-tolerance", options.status_tolerance,
                          "must be a fraction from 0 to below 1; 0.01 is 1%"));
  RETURN_IF_ERROR(Require(std::isfinite(options.rate_limit.qps), "kube-api-qps",
                          options.rate_limit.qps, "must be a number; -1 is unlimited"));
  RETURN_IF_ERROR(Require(burst_ >= 0 || options.rate_limit.qps < 0, "kube-api-burst", burst_,
                          "must be at least 1"));
  RETURN_IF_ERROR(Require(!options.name.empty(), "recommender-name", "",
                          "would serve no VPA; leave it out to use \"default\""));
  RETURN_IF_ERROR(Require(options.ns.empty() || options.ignored_namespaces.empty(),
                          "vpa-object-namespace", options.ns,
                          "cannot be combined with --ignored-vpa-object-namespaces; remove one"));
  if (!service.lease) return absl::OkStatus();
  RETURN_IF_ERROR(Require(lock_type_ == "leases", "leader-elect-resource-lock", lock_type_,
                          "is not supported; use \"leases\""));
  return kube::Validate(*service.lease);
}

}  // namespace vpa::cli
