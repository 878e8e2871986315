#include "cli/commands.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/json.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/doctor/checks.h"
#include "cli/prometheus_flags.h"
#include "cli/terminal.h"
#include "cli/yaml.h"

namespace vpa::cli {
namespace {

using doctor::Check;
using doctor::Finding;
using doctor::Severity;

constexpr size_t kFindingsShown = 10;

Cell CellOf(Severity severity) {
  const Cell cells[] = {
      {"info", Style::kCyan}, {"warning", Style::kYellow}, {"error", Style::kRed}};
  return cells[static_cast<int>(severity)];
}

// Its findings are sorted, the worst first.
Cell ResultOf(const Check& check) {
  if (!check.findings.empty()) return CellOf(check.findings.front().severity);
  return check.skipped.empty() ? Cell{"ok", Style::kGreen} : Cell{"skipped", Style::kDim};
}

std::string SummaryOf(const Check& check) {
  if (check.findings.empty()) return check.skipped.empty() ? check.passed : check.skipped;
  return absl::StrCat(Count(std::ssize(check.findings), "finding"),
                      check.skipped.empty() ? "." : ", and perhaps more: ", check.skipped);
}

std::string FormatText(const std::vector<Check>& checks, bool wide) {
  std::vector<std::vector<Cell>> rows = {
      {{"CHECK", Style::kBold}, {"RESULT", Style::kBold}, {"DETAIL", Style::kBold}}};
  std::string details;
  for (const Check& check : checks) {
    rows.push_back({{check.name}, ResultOf(check), {SummaryOf(check)}});
    const std::vector<Finding>& findings = check.findings;
    const size_t shown = wide ? findings.size() : std::min(findings.size(), kFindingsShown);
    for (size_t i = 0; i < shown; ++i) {
      const Finding& finding = findings[i];
      const Cell severity = CellOf(finding.severity);
      // Consecutive findings with the same fix print it once.
      if (i == 0 || findings[i - 1].fix != finding.fix) details += "\n";
      absl::StrAppend(&details, Paint(severity.style, severity.text), ": ",
                      finding.object.empty() ? "" : Paint(Style::kBold, finding.object) + ": ",
                      Printable(finding.message), "\n");
      if (i + 1 == shown && shown < findings.size()) {
        absl::StrAppend(&details, "... and ", findings.size() - shown, " more; see -o wide\n");
      }
      if (i + 1 == shown || findings[i + 1].fix != finding.fix) {
        absl::StrAppend(&details, "  Fix: ", Printable(finding.fix), "\n");
      }
    }
  }
  return FormatTable(rows, "lll") + details;
}

std::string FormatJson(const std::vector<Check>& checks) {
  Json json = {{"version", 1}, {"checks", Json::array()}};
  for (const Check& check : checks) {
    Json findings = Json::array();
    for (const Finding& finding : check.findings) {
      findings.push_back({{"severity", CellOf(finding.severity).text},
                          {"object", finding.object},
                          {"message", finding.message},
                          {"fix", finding.fix}});
    }
    json["checks"].push_back({{"name", check.name},
                              {"result", ResultOf(check).text},
                              {"detail", SummaryOf(check)},
                              {"findings", findings}});
  }
  return ToText(json);
}

struct Arguments {
  KubectlFlags kubectl;
  PrometheusFlags prometheus;
  std::optional<doctor::ServiceAccount> account;
  std::string format;
  bool strict = false;
};

// With none running: one with default flags, under the named account or else upstream's.
std::vector<doctor::Recommender> RecommendersToCheck(
    std::vector<doctor::Recommender> running, const std::optional<doctor::ServiceAccount>& named) {
  std::erase_if(running, [&](const auto& own) {
    return own.own_credentials || (named && own.account != *named);
  });
  if (running.empty()) running.push_back({.account = named.value_or(doctor::ServiceAccount())});
  return running;
}

absl::StatusOr<int> RunChecks(const Arguments& arguments,
                              const std::optional<usage::PrometheusOptions>& prometheus) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Kubectl> kubectl, arguments.kubectl.Connect());
  RETURN_IF_ERROR(WithContext("cannot use the API server", kubectl->Send({.path = "/api"})));
  const auto running = doctor::FindRecommenders(*kubectl);
  const std::vector<doctor::Recommender> recommenders =
      RecommendersToCheck(running.value_or(std::vector<doctor::Recommender>()), arguments.account);
  const bool elsewhere = !arguments.account && running.ok() && !running->empty() &&
                         std::ranges::all_of(*running, &doctor::Recommender::own_credentials);
  std::vector<Check> checks = {
      doctor::CheckCrds(*kubectl),
      elsewhere ? Check{.name = "permissions",
                        .skipped = "the recommender has its own kubeconfig; name its account "
                                   "with --service-account"}
                : doctor::CheckPermissions(*kubectl, recommenders),
      doctor::CheckMetrics(*kubectl, recommenders),
      prometheus ? doctor::CheckPrometheus(*prometheus, kubectl->ns())
                 : Check{.name = "prometheus", .skipped = "no --prometheus-address was given"},
      doctor::CheckRecommenders(running)};
  for (Check& check : doctor::CheckWorkloads(*kubectl)) checks.push_back(std::move(check));

  bool failed = false;
  for (Check& check : checks) {
    std::ranges::stable_sort(check.findings, std::greater(), &Finding::severity);
    failed |=
        !check.findings.empty() && check.findings.front().severity >=
                                       (arguments.strict ? Severity::kWarning : Severity::kError);
    failed |= arguments.strict && !check.skipped.empty() && check.name != "prometheus";
  }
  RETURN_IF_ERROR(IsDataFormat(arguments.format)
                      ? PrintData(arguments.format, FormatJson(checks))
                      : Print(FormatText(checks, arguments.format == "wide")));
  return failed ? kExitFindings : 0;
}

absl::Status ParseAccount(std::string_view text, std::optional<doctor::ServiceAccount>& account) {
  const std::vector<std::string> parts = absl::StrSplit(text, absl::ByAnyChar("/:"));
  if (parts.size() != 2 || parts[0].empty() || parts[1].empty()) {
    return absl::InvalidArgumentError("expected NAMESPACE/NAME");
  }
  account.emplace(parts[0], parts[1]);
  return absl::OkStatus();
}

Action Define(FlagSet& flags) {
  const auto arguments = std::make_shared<Arguments>();
  AddOutputFlag(flags, &arguments->format, {"table", "wide", "json", "yaml"});
  flags.Add({.name = "service-account",
             .type = "NAMESPACE/NAME",
             .help = "Check this account's permissions. By default, those of the running "
                     "recommenders, or else of kube-system/vpa-recommender.",
             .set = [&account = arguments->account](std::string_view text) {
               return ParseAccount(text, account);
             }});
  flags.Add("strict", &arguments->strict,
            "Exit with 3 also on a warning, or a check that could not be made.");
  arguments->kubectl.Add(flags, KubectlFlags::Scope::kEverywhere);
  arguments->prometheus.Add(flags, /*default_address=*/"");
  return [arguments](const std::vector<std::string>& extra) {
    if (!extra.empty()) return Fail("doctor takes only flags; see --help", kExitUsage);
    std::optional<usage::PrometheusOptions> prometheus;
    if (!arguments->prometheus.address().empty()) {
      absl::StatusOr<usage::PrometheusOptions> options = arguments->prometheus.Options();
      if (!options.ok()) return Fail(options.status().message(), kExitUsage);
      prometheus = *std::move(options);
    }
    return ExitCode(RunChecks(*arguments, prometheus));
  };
}

}  // namespace

Command DoctorCommand() {
  return {.name = "doctor",
          .usage = "[-n NAMESPACE] [--service-account NAMESPACE/NAME] [-o FORMAT] [flags]",
          .summary = "Check a cluster's vertical autoscaling, and give the fix for each finding.",
          .details = "It changes nothing. The exit code is 3 if it finds an error.",
          .define = Define};
}

}  // namespace vpa::cli
