#include <memory>
#include <vector>

#include "absl/strings/str_cat.h"
#include "base/output_file.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/capacity/inventory.h"
#include "cli/capacity/section.h"
#include "cli/commands.h"
#include "cli/overview_source.h"
#include "cli/report/section.h"
#include "cli/terminal.h"
#include "cli/yaml.h"
#include "explain/units.h"
#include "overview/wording.h"

namespace vpa::cli {
namespace {

struct Arguments {
  OverviewSource source;
  Prices prices;
  std::string path = "report.html";
  bool nodes = false;
};

absl::Status Validate(const Arguments& arguments, const std::vector<std::string>& extra) {
  if (!extra.empty() || arguments.path.empty()) {
    return absl::InvalidArgumentError("name the file with -o, as in `snug report -o report.html`");
  }
  if (IsDataFormat(arguments.path) || arguments.path == "wide") {
    return absl::InvalidArgumentError(
        absl::StrCat("here -o names the HTML file; use `snug status -o ", arguments.path, "`"));
  }
  RETURN_IF_ERROR(arguments.prices.Validate());
  return arguments.source.Validate();
}

absl::Status AddNodes(const KubectlFlags& flags, absl::Time now, report::Page& page) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Kubectl> kubectl, flags.Connect());
  ASSIGN_OR_RETURN(const capacity::Inventory inventory, ListInventory(*kubectl));
  if (inventory.nodes.empty()) return absl::OkStatus();
  page.sections.push_back(CapacitySection(
      capacity::Analyze(inventory, capacity::AnalysisOptions::For(inventory), now)));
  return absl::OkStatus();
}

absl::Status Report(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const std::unique_ptr<OutputFile> file, OutputFile::Create(arguments.path));
  ASSIGN_OR_RETURN(const overview::Overview overview,
                   arguments.source.Load("", explain::Detail::kFull));
  for (const std::string& gap : overview.gaps) Warn(gap);
  const std::string scope =
      absl::StrCat(Count(std::ssize(overview.workloads), "VPA"), " in ",
                   overview.ns.empty() ? "all namespaces" : "namespace " + overview.ns);
  report::Page page = {.title = "Requests and recommendations",
                       .subtitle = absl::StrCat(scope, ", at ", ShowTime(overview.now)),
                       .notes = overview.gaps,
                       .currency = arguments.prices.currency};
  page.sections.push_back(OverviewSection(overview, arguments.prices));
  if (arguments.nodes) {
    if (const absl::Status status = AddNodes(arguments.source.kubectl(), overview.now, page);
        !status.ok()) {
      Warn(page.notes.emplace_back(absl::StrCat("Nodes are left out: ", status.message())));
    }
  }
  file->Write(report::RenderHtml(page));
  RETURN_IF_ERROR(file->Commit());
  if (arguments.path == "-") return absl::OkStatus();
  return Print(Printable(absl::StrCat("Wrote ", arguments.path, ": ", scope, ".")) + "\n");
}

Action Define(FlagSet& flags) {
  const auto arguments = std::make_shared<Arguments>();
  FlagSet::Flag& output = flags.Add("output", &arguments->path, "The page; - is standard output.");
  output.type = "FILE";
  output.letter = 'o';
  flags.Add(
      "nodes", &arguments->nodes,
      "Show which nodes could go, as `snug capacity` does. On unless -n or --server is given.");
  arguments->prices.AddFlags(flags);
  arguments->source.AddFlags(flags, KubectlFlags::Scope::kEverywhere);
  return [arguments, &flags](const std::vector<std::string>& extra) {
    if (const absl::Status status = Validate(*arguments, extra); !status.ok()) {
      return Fail(status.message(), kExitUsage);
    }
    if (!flags.Given("nodes"))
      arguments->nodes = !flags.Given("namespace") && !flags.Given("server");
    return ExitCode(Report(*arguments));
  };
}

}  // namespace

Command ReportCommand() {
  return {.name = "report",
          .usage = "[-o FILE] [-n NAMESPACE] [flags]",
          .summary = "Write the cluster's requests and recommendations as one HTML page.",
          .define = Define};
}

}  // namespace vpa::cli
