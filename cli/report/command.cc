#include <algorithm>
#include <memory>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/output_file.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/capacity/bill_output.h"
#include "cli/capacity/inventory_reader.h"
#include "cli/capacity/node_flags.h"
#include "cli/capacity/output.h"
#include "cli/commands.h"
#include "cli/figures.h"
#include "cli/overview_source.h"
#include "cli/terminal.h"
#include "cli/yaml.h"
#include "explain/units.h"
#include "kube/object_meta.h"
#include "overview/wording.h"
#include "report/chart.h"

namespace vpa::cli {
namespace {

using model::kResources;
using model::Resource;
using overview::Container;
using overview::Totals;
using overview::Workload;
using report::Colour;
using report::kUnknown;
using report::Unit;

double Saving(const Totals& totals, const Prices& prices) {
  const auto& [cpu, memory] = totals.resources;
  if (!cpu.known && !memory.known) return kUnknown;
  return prices.Monthly({cpu.requested - cpu.recommended, memory.requested - memory.recommended});
}

std::string Drawing(const Workload& workload, const Container& container, Resource resource) {
  const explain::Resource* reasons = container.ReasonsFor(resource);
  if (reasons == nullptr || reasons->histogram.empty()) return "";
  const overview::Sizing& own = container.resources[resource];
  std::vector<report::Labelled> marks;
  const auto mark = [&](std::string label, std::optional<model::Amount> amount, Colour colour) {
    if (amount > 0) {
      marks.push_back({std::move(label), model::InUnits(resource, amount.value_or(0)), colour});
    }
  };
  const bool explained = container.IsExplained(resource);
  mark("request", own.request, Colour::kToday);
  mark(absl::StrCat(explained ? "target, " : "", NameOf(workload.policy)), reasons->target,
       ColourOf(workload.policy));
  for (const auto& [kind, target] : own.alternatives)
    mark(std::string(NameOf(kind)), target, ColourOf(kind));
  if (!explained) mark("published target", own.published, Colour::kLive);
  const absl::Time last_kill =
      container.kills.empty() ? absl::InfinitePast() : container.kills.back();
  if (resource == model::kMemory && container.reasons) {
    for (const explain::Kill& kill : container.reasons->kills) {
      if (kill.time == last_kill) mark("OOM bump", kill.bumped_bytes, Colour::kBad);
    }
  }

  std::vector<double> weights;
  weights.reserve(reasons->histogram.size());
  for (const explain::Bucket& bucket : reasons->histogram) weights.push_back(bucket.share);
  const explain::Bucket& first = reasons->histogram.front();
  return report::DrawHistogram(resource, model::BucketOf(resource, (first.start + first.end) / 2),
                               weights, marks);
}

report::Detail DetailOf(const Workload& workload) {
  std::string summary = Describe(workload);
  if (workload.scaling)
    absl::StrAppend(&summary, " ", absl::StrJoin(Sentences(*workload.scaling), " "));
  report::Detail detail = {kube::FullName(workload.ns, workload.name), std::move(summary)};
  for (const Container& container : workload.containers) {
    report::Panel& panel =
        detail.panels.emplace_back("Container " + container.name, Describe(container));
    for (const Resource resource : kResources) {
      panel.charts.push_back(
          {absl::StrCat(resource == model::kCpu ? "CPU usage" : "Memory peaks", ", target ",
                        overview::Show(resource, container.resources[resource].target())),
           Drawing(workload, container, resource), Reasons(workload, container, resource)});
    }
  }
  return detail;
}

report::Row RowOf(const Workload& workload, absl::Time now, const Prices& prices) {
  overview::Entry worst = {&workload, nullptr, overview::Verdict::kUnknown};
  int64_t pods = 0;
  std::optional<double> confidence;
  for (const Container& container : workload.containers) {
    const overview::Verdict verdict = container.Judge(now);
    if (worst.container == nullptr || verdict < worst.verdict) {
      worst = {&workload, &container, verdict};
    }
    pods = std::max(pods, container.pods);
    if (const auto own = container.Confidence()) {
      confidence = std::min(*own, confidence.value_or(*own));
    }
  }
  report::Row row = {{workload.name, workload.ns, ShowVerdict(worst), static_cast<double>(pods)},
                     DetailOf(workload)};
  Totals totals;
  totals.Add(workload);
  for (const overview::Total& total : totals.resources) {
    row.cells.insert(row.cells.end(), {total.known ? total.requested : kUnknown,
                                       total.known ? total.recommended : kUnknown,
                                       ChangeOf(total.requested, total.recommended)});
  }
  if (prices.given()) row.cells.emplace_back(Saving(totals, prices));
  row.cells.emplace_back(confidence.value_or(kUnknown));
  return row;
}

report::Table TableOf(const overview::Overview& overview, const Prices& prices) {
  report::Table table = {"workloads",
                         {{"VPA"},
                          {"Namespace"},
                          {.title = "Verdict", .alarms = {"OOM-killed", "needs more"}},
                          {"Pods", Unit::kCount}}};
  for (const Resource resource : kResources) {
    const std::string group = absl::StrCat(explain::kResourceTitles[resource], ", all pods");
    table.columns.insert(table.columns.end(), {{"Requested", report::UnitOf(resource), group},
                                               {"Target", report::UnitOf(resource), group},
                                               {"Change", Unit::kChange, group}});
  }
  if (prices.given()) table.columns.push_back({"Freed a month", Unit::kMoney});
  table.columns.push_back(
      {.title = "Days", .unit = Unit::kNumber, .help = "About how much history there is"});

  std::vector<const Workload*> ranked;
  ranked.reserve(overview.workloads.size());
  for (const Workload& workload : overview.workloads) ranked.push_back(&workload);
  std::ranges::stable_sort(ranked, {},
                           [](const Workload* own) { return -overview::SpareWeight(*own); });
  for (const Workload* workload : ranked)
    table.rows.push_back(RowOf(*workload, overview.now, prices));
  return table;
}

report::Section OverviewSection(const overview::Overview& overview, const Prices& prices) {
  report::Section section = {.table = TableOf(overview, prices)};
  const Totals totals = TotalsOf(overview);
  if (prices.given()) {
    section.figures.push_back(FreedFigure(Saving(totals, prices), "if every target is applied"));
  }
  for (const Resource resource : kResources) {
    const overview::Total& total = totals.resources[resource];
    section.figures.push_back(
        ChangeFigure(absl::StrCat(explain::kResourceTitles[resource], " requests"), resource,
                     total.requested, total.recommended));
    if (!total.known) continue;
    section.comparisons.push_back({resource == model::kCpu ? "CPU, in cores" : "Memory",
                                   report::UnitOf(resource),
                                   {{"Requested", total.requested, Colour::kToday},
                                    {"Target", total.recommended, Colour::kClassic}}});
  }
  const std::vector<overview::Entry> entries = Rank(overview);
  const auto count = [&](overview::Verdict verdict) {
    return std::ranges::count(entries, verdict, &overview::Entry::verdict);
  };
  const int64_t killed = count(overview::Verdict::kOomKilled);
  const int64_t wanting = count(overview::Verdict::kNeedsMore);
  section.figures.push_back(
      {"Containers at risk", Unit::kCount, static_cast<double>(killed + wanting),
       absl::StrCat(wanting, " too small, ", killed, " lately OOM-killed",
                    overview.pods_without_vpa > 0 ? ", of those with a VPA" : ""),
       killed + wanting > 0 ? report::Tone::kBad : report::Tone::kPlain});
  if (const size_t others = overview.risks_without_vpa.size(); others > 0) {
    section.figures.push_back({"Other workloads at risk", Unit::kCount, static_cast<double>(others),
                               "with no VPA; see the notes", report::Tone::kBad});
  }
  return section;
}

struct Arguments {
  OverviewSource source;
  Prices prices;
  NodeFlags node_flags;
  PrometheusFlags prometheus;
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
  RETURN_IF_ERROR(ValidatePrices(arguments.prices));
  if (!arguments.nodes) RETURN_IF_ERROR(arguments.node_flags.RefuseAll("without --nodes"));
  if (!arguments.prometheus.address().empty())
    RETURN_IF_ERROR(arguments.prometheus.Options().status());
  return arguments.source.Validate();
}

// What the page's own totals go by.
capacity::Sizes SafeTargets(const overview::Overview& overview) {
  capacity::Sizes sizes = {.name = "the VPAs' targets"};
  for (const Workload& workload : overview.workloads) {
    capacity::WorkloadSize size;
    for (const Container& container : workload.containers) {
      const auto& [cpu, memory] = container.resources;
      if (!container.IsUnmeasured() && (cpu.safe_target() || memory.safe_target()))
        size.targets[container.name] = {cpu.safe_target(), memory.safe_target()};
    }
    if (workload.scaling && workload.scaling->outlook) {
      size.peak_today = workload.scaling->outlook->today.most;
      size.peak_after = workload.scaling->outlook->next.most;
    }
    if (!size.targets.empty())
      sizes.workloads.try_emplace(kube::FullName(workload.ns, workload.target), std::move(size));
  }
  return sizes;
}

absl::Status AddNodes(const Arguments& arguments, const overview::Overview& overview,
                      report::Page& page) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Kubectl> kubectl, arguments.source.kubectl().Connect());
  ASSIGN_OR_RETURN(const capacity::Inventory inventory, ListInventory(*kubectl));
  if (inventory.nodes.empty()) return absl::OkStatus();
  const capacity::Analysis analysis =
      arguments.node_flags.Analyze(inventory, capacity::PlanSizes{SafeTargets(overview)},
                                   [&] { return FindPrometheus(*kubectl, arguments.prometheus); });
  // This page shows no money that rests on default rates alone.
  if (analysis.bill.priced_by.back() < analysis.totals.nodes) {
    std::vector<report::Figure>& headlines = page.sections.front().figures;
    headlines.insert(headlines.begin(), NodeSavingFigure(analysis.bill));
    page.sections.push_back(BillSection(analysis.bill));
  }
  page.sections.push_back(CapacitySection(analysis));
  return absl::OkStatus();
}

absl::Status Report(Arguments& arguments) {
  RETURN_IF_ERROR(arguments.node_flags.LoadPrices(arguments.prices));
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
  for (std::string& note : PlanNotes(overview)) page.notes.push_back(std::move(note));
  page.sections.push_back(OverviewSection(overview, arguments.prices));
  if (arguments.nodes) {
    if (const absl::Status status = AddNodes(arguments, overview, page); !status.ok()) {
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
  AddPriceFlags(flags, arguments->prices);
  arguments->prometheus.AddAddress(flags,
                                   "Where OpenCost's prices are; by default, it is looked for.");
  arguments->source.AddFlags(flags, KubectlFlags::Scope::kEverywhere);
  arguments->node_flags.Add(flags);
  return [arguments, &flags](const std::vector<std::string>& extra) {
    if (!flags.Given("nodes"))
      arguments->nodes = !flags.Given("namespace") && !flags.Given("server");
    absl::Status status = Validate(*arguments, extra);
    const bool may_have_prices = arguments->prices.given() || flags.Given("prices") ||
                                 flags.Given("prometheus-address") ||
                                 (arguments->nodes && arguments->node_flags.uses_opencost());
    status.Update(Require(!flags.Given("currency") || may_have_prices, "currency",
                          Printable(arguments->prices.currency),
                          "has no effect without --price-per-core-hour or --price-per-gib-hour"));
    return status.ok() ? ExitCode(Report(*arguments)) : Fail(status.message(), kExitUsage);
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
