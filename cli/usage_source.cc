#include "cli/usage_source.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "usage/cell_values.h"
#include "usage/prometheus_trace.h"
#include "usage/trace_file.h"

namespace vpa::cli {

void UsageSource::AddFlags(FlagSet& flags) {
  flags.Add("trace", &path_, "A CSV file of usage, plain or gzipped; - is standard input.").type =
      "FILE";
  flags.Add("skip-bad-rows", &skip_bad_rows_,
            "Warn of the trace's bad rows and use the rest, instead of failing.");
  flags.Add("namespace", &ns_, "Only this namespace.").letter = 'n';
  flags.Add("quiet", &quiet_, "Show no progress.").letter = 'q';
  flags.Add({.name = "history-end",
             .type = "TIME",
             .help = "Read Prometheus up to this time, like 2024-05-31T12:00:00Z, instead of now.",
             .set = [this](std::string_view text) -> absl::Status {
               ASSIGN_OR_RETURN(const int64_t ms, usage::ParseTimeMs(text));
               end_ = absl::FromUnixMillis(ms);
               return absl::OkStatus();
             }});
  prometheus_.Add(flags, /*default_address=*/"");
}

absl::Status UsageSource::Validate(const std::vector<std::string>& arguments) const {
  if (!arguments.empty()) {
    return absl::InvalidArgumentError(
        "this command takes only flags, such as --trace FILE or "
        "--prometheus-address URL; see --help");
  }
  if (is_file() == !prometheus_.address().empty()) {
    return absl::InvalidArgumentError(
        "give the history with either --trace FILE or --prometheus-address URL");
  }
  if (!is_file()) return prometheus_.Options().status();
  return end_ ? absl::InvalidArgumentError("--history-end is for Prometheus; a trace is read whole")
              : absl::OkStatus();
}

absl::Status UsageSource::RefuseUnused(const FlagSet& flags) const {
  for (const FlagSet::Flag& flag : flags.flags()) {
    const bool unused =
        is_file() ? absl::StrContains(flag.group, "Prometheus") : flag.name == "skip-bad-rows";
    if (!flag.given || !unused) continue;
    return absl::InvalidArgumentError(absl::StrCat(
        "--", flag.name, " has no effect ", is_file() ? "with" : "without", " --trace; remove it"));
  }
  return absl::OkStatus();
}

absl::Status UsageSource::Load(Progress& progress,
                               const std::function<void(usage::Trace)>& batch) const {
  const absl::Cleanup clear = [&] { progress.Clear(); };
  const auto warn = [&](std::string_view message) { progress.Warn(message); };
  if (is_file()) {
    const auto report = [&](int64_t rows, double fraction) {
      progress.Update("Reading", fraction, absl::StrCat(rows, " rows"));
    };
    ASSIGN_OR_RETURN(usage::Trace trace,
                     usage::ReadTrace(path_, {ns_, skip_bad_rows_, report, warn}));
    batch(std::move(trace));
    return absl::OkStatus();
  }
  ASSIGN_OR_RETURN(const usage::PrometheusOptions options, prometheus_.Options());
  const absl::Time now = RoundedEnd(options, absl::Now());
  const auto report = [&](std::string_view ns, double fraction) {
    progress.Update("Reading Prometheus", fraction, ns.substr(0, 40));
  };
  return usage::FetchTraces(options, {ns_, end_.value_or(now), report, warn, with_hpas_}, batch);
}

bool UsageSource::Reads(const std::string& path) const {
  std::error_code ignored;
  return std::filesystem::equivalent(path, path_, ignored);
}

}  // namespace vpa::cli
