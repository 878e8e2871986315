#include <algorithm>
#include <filesystem>
#include <memory>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/output_file.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/capacity/inventory_reader.h"
#include "cli/capacity/node_flags.h"
#include "cli/checkout_writer.h"
#include "cli/commands.h"
#include "cli/engine_flags.h"
#include "cli/figures.h"
#include "cli/plan/output.h"
#include "cli/planner.h"

namespace vpa::cli {
namespace {

using plan::Status;

constexpr int kTimelinePoints = 192;

struct Arguments {
  KubectlFlags kubectl;
  PrometheusFlags prometheus;
  PrometheusLookup lookup{prometheus};
  NodeFlags node_flags;
  PlanRequest request = {.prometheus = &lookup, .prices = Prices::Default()};
  std::string format;
  std::string html;
  std::string directory;
  bool include_review = false;
  bool quiet = false;
  bool nodes = true;
};

absl::Status Validate(const Arguments& arguments, const FlagSet& flags,
                      const std::vector<std::string>& extra) {
  if (!extra.empty())
    return absl::InvalidArgumentError("plan takes only flags; choose workloads with -n and -l");
  const PlanRequest& request = arguments.request;
  RETURN_IF_ERROR(Require(request.options.max_step >= 0.2 && request.options.max_step <= 1,
                          "max-step", request.options.max_step,
                          "must be a fraction from 0.2 to 1, such as 0.5"));
  RETURN_IF_ERROR(Require(request.group_by.empty() || kube::IsLabelKey(request.group_by),
                          "group-by", Printable(request.group_by),
                          "must be a label's key, such as team"));
  RETURN_IF_ERROR(
      Require(!arguments.include_review || arguments.format == "kubectl" || flags.Given("write"),
              "include-review", "true", "has no effect without -o kubectl or --write"));
  std::error_code ignored;
  RETURN_IF_ERROR(
      Require(!flags.Given("write") || std::filesystem::is_directory(arguments.directory, ignored),
              "write", Printable(arguments.directory), "must be a directory of your checkout"));
  RETURN_IF_ERROR(Require(!arguments.html.starts_with('-'), "html", Printable(arguments.html),
                          "must name a file, as in --html plan.html"));
  for (const char* flag :
       {"prometheus-bearer-token", "prometheus-bearer-token-file", "username", "password",
        "prometheus-sigv4-region", "prometheus-ca-file", "prometheus-insecure"}) {
    if (!flags.Given(flag) || flags.Given("prometheus-address")) continue;
    return absl::InvalidArgumentError(
        absl::StrCat("--", flag, " has no effect without --prometheus-address"));
  }
  RETURN_IF_ERROR(ValidatePrices(request.prices));
  if (!arguments.nodes) RETURN_IF_ERROR(arguments.node_flags.RefuseAll("with --nodes=false"));
  RETURN_IF_ERROR(RefuseOtherPolicysFlags(flags, request.engine));
  return ValidateEngineFlags(request.engine);
}

std::vector<plan::Change> ChangesToMake(const plan::Plan& plan, bool include_review) {
  std::vector<plan::Change> changes;
  for (const plan::Workload& workload : plan.workloads) {
    if (workload.status == Status::kSafe || (include_review && workload.status == Status::kReview))
      changes.push_back(workload.change);
  }
  return changes;
}

std::string Format(const plan::Plan& plan, const Arguments& arguments) {
  const std::string& format = arguments.format;
  if (format == "json") return PlanJson(plan);
  if (format == "markdown") return PlanMarkdown(plan);
  if (format == "table" || format == "wide") return PlanTable(plan, format == "wide");
  // The other two have no place for these.
  for (const std::string& unseen : plan.unseen) Warn(Printable(unseen));
  if (format == "csv") return PlanCsv(plan);
  if (const int64_t held = plan.Sum().workloads[static_cast<int>(Status::kReview)];
      held > 0 && !arguments.include_review) {
    Warn(absl::StrCat("left out ", Count(held, "change"),
                      " for review; `snug plan` says why, and --include-review adds them"));
  }
  std::string lines;
  for (const plan::Change& change : ChangesToMake(plan, arguments.include_review))
    absl::StrAppend(&lines, KubectlCommand(change), "\n");
  return lines;
}

absl::Status AddBill(Kubectl& kubectl, Arguments& arguments, plan::Plan& plan) {
  ASSIGN_OR_RETURN(const capacity::Inventory inventory, ListInventory(kubectl));
  if (inventory.nodes.empty()) return absl::OkStatus();
  ASSIGN_OR_RETURN(capacity::PlanSizes sizes, capacity::ReadPlanSizes(PlanJson(plan)));
  capacity::Analysis analysis = arguments.node_flags.Analyze(
      inventory, std::move(sizes), [&] { return arguments.lookup.Find(kubectl); });
  plan.bill = std::move(analysis.bill);
  plan.bill_notes = std::move(analysis.notes);
  return absl::OkStatus();
}

absl::Status Run(Arguments& arguments) {
  RETURN_IF_ERROR(arguments.node_flags.LoadPrices(arguments.request.prices));
  std::unique_ptr<OutputFile> page;
  if (!arguments.html.empty()) {
    ASSIGN_OR_RETURN(page, OutputFile::Create(arguments.html));
    arguments.request.timeline_points = kTimelinePoints;
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<Kubectl> kubectl, arguments.kubectl.Connect());
  Progress progress(arguments.quiet);
  ASSIGN_OR_RETURN(plan::Plan plan, MakePlan(*kubectl, arguments.request, progress));
  const bool shows_bill = page || (arguments.format != "csv" && arguments.format != "kubectl");
  if (arguments.nodes && shows_bill && !plan.workloads.empty()) {
    if (const absl::Status status = AddBill(*kubectl, arguments, plan); !status.ok())
      plan.unseen.push_back(absl::StrCat("The bill for nodes is left out: ", status.message()));
  }
  if (page) {
    page->Write(report::RenderHtml(PlanPage(plan)));
    RETURN_IF_ERROR(page->Commit());
  }
  RETURN_IF_ERROR(Print(Format(plan, arguments)));
  if (arguments.directory.empty()) return absl::OkStatus();
  return WriteCheckout(arguments.directory, ChangesToMake(plan, arguments.include_review));
}

absl::StatusOr<plan::LimitRule> ParseLimitRule(std::string_view text) {
  const auto* const found = std::ranges::find(plan::kLimitRuleNames, text);
  if (found == plan::kLimitRuleNames.end())
    return absl::InvalidArgumentError("expected keep, ratio, no-cpu or equal-memory");
  return static_cast<plan::LimitRule>(found - plan::kLimitRuleNames.begin());
}

Action Define(FlagSet& flags) {
  const auto arguments = std::make_shared<Arguments>();
  PlanRequest& request = arguments->request;
  AddOutputFlag(flags, &arguments->format, {"table", "wide", "json", "csv", "markdown", "kubectl"});
  flags
      .Add("write", &arguments->directory,
           "Make the safe changes in this part of a checkout. Nothing is committed.")
      .type = "DIR";
  flags.Add("html", &arguments->html, "Also write the plan, with charts, as this page.").type =
      "FILE";
  flags.Add("include-review", &arguments->include_review,
            "With -o kubectl or --write, also take the changes that need review.");
  flags
      .Add(
          {.name = "selector",
           .type = "SELECTOR",
           .help = "Only workloads with these labels: their own, their pods' or their namespace's.",
           .set = ParseInto(&request.selector, kube::Selector::Parse)})
      .letter = 'l';
  flags.Add("group-by", &request.group_by, "Total by this label instead of by namespace.").type =
      "LABEL";
  flags
      .Add("max-step", &request.options.max_step,
           "The largest share of a request that one plan cuts.")
      .type = "FRACTION";
  flags.Add({.name = "limits",
             .type = "keep|ratio|no-cpu|equal-memory",
             .help = "Limits stay, keep their proportion to the requests, go for CPU, or equal the "
                     "request for memory. Each rises where kills or throttling call for it.",
             .default_text = "keep",
             .set = ParseInto(&request.options.limits, ParseLimitRule)});
  AddPriceFlags(flags, request.prices, "The price of CPU; by default, OpenCost's.");
  flags.Add("nodes", &arguments->nodes,
            "Work out which nodes go, and the bill. It reads the pods of every namespace.");
  flags.Add("quiet", &arguments->quiet, "Show no progress.").letter = 'q';
  arguments->kubectl.Add(flags, KubectlFlags::Scope::kEverywhere);
  arguments->node_flags.Add(flags);
  arguments->prometheus.Add(flags, /*default_address=*/"");
  AddEngineFlags(flags, request.engine);
  return [arguments, &flags](const std::vector<std::string>& extra) {
    const absl::Status status = Validate(*arguments, flags, extra);
    return status.ok() ? ExitCode(Run(*arguments)) : Fail(status.message(), kExitUsage);
  };
}

}  // namespace

Command PlanCommand() {
  return {.name = "plan",
          .usage = "[-n NAMESPACE] [-l SELECTOR] [-o FORMAT] [--write DIR] [flags]",
          .summary =
              "Plan safe requests and limits for every workload, and write them into a checkout.",
          .details =
              "It only reads the cluster, and needs no VPA. Usage comes from the cluster's "
              "Prometheus, which it\n"
              "finds by itself, or else from the VPAs' checkpoints.",
          .define = Define};
}

}  // namespace vpa::cli
