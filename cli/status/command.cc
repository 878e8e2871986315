#include <algorithm>
#include <cmath>
#include <memory>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/overview_source.h"
#include "cli/terminal.h"
#include "cli/yaml.h"
#include "explain/units.h"
#include "overview/wording.h"

namespace vpa::cli {
namespace {

using model::kResources;
using model::Resource;
using overview::Container;
using overview::Entry;
using overview::Show;
using overview::Sizing;

Cell ChangeCell(std::optional<double> change) {
  if (!change || std::abs(*change) <= overview::kTolerance) return {overview::ShowChange(change)};
  return {overview::ShowChange(change), *change < 0 ? Style::kGreen : Style::kRed};
}

Cell VerdictCell(const Entry& entry, const Container& /*container*/) {
  constexpr Style kStyles[] = {Style::kRed, Style::kYellow, Style::kGreen, Style::kPlain,
                               Style::kDim};
  return {overview::ShowVerdict(entry), kStyles[static_cast<int>(entry.verdict)]};
}

// Builds a table a column at a time.
class Columns {
 public:
  explicit Columns(const std::vector<Entry>& entries)
      : entries_(entries), rows_(entries.size() + 1) {}

  // A VPA with no containers gets an empty one.
  void Add(std::string title, char alignment,
           absl::FunctionRef<Cell(const Entry&, const Container&)> make) {
    const Container none = {.name = "-"};
    alignment_ += alignment;
    rows_[0].push_back({std::move(title), Style::kBold});
    for (size_t i = 0; i < entries_.size(); ++i) {
      const Entry& entry = entries_[i];
      rows_[i + 1].push_back(make(entry, entry.container != nullptr ? *entry.container : none));
    }
  }

  std::string Format() const { return FormatTable(rows_, alignment_); }

 private:
  const std::vector<Entry>& entries_;
  std::vector<std::vector<Cell>> rows_;
  std::string alignment_;
};

bool LiveDiffers(const Entry& entry) {
  return entry.container != nullptr &&
         std::ranges::any_of(entry.container->resources, [](const Sizing& own) {
           return own.live && own.published && own.live != own.published;
         });
}

void AddResource(Columns& columns, Resource resource, bool live, bool wide) {
  const auto add = [&](std::string title, absl::FunctionRef<Cell(const Sizing&)> make) {
    columns.Add(std::move(title), 'r',
                [&](const Entry&, const Container& own) { return make(own.resources[resource]); });
  };
  add(absl::AsciiStrToUpper(model::kResourceNames[resource]), [&](const Sizing& own) {
    return Cell{own.request == 0 ? "none" : Show(resource, own.request)};
  });
  add("TARGET", [&](const Sizing& own) { return Cell{Show(resource, own.target())}; });
  if (live) {
    add("LIVE", [&](const Sizing& own) {
      return Cell{Show(resource, own.live), own.live == own.target() ? Style::kDim : Style::kCyan};
    });
  }
  add("CHANGE", [](const Sizing& own) { return ChangeCell(own.Change()); });
  if (!wide) return;
  add("LOWER", [&](const Sizing& own) { return Cell{Show(resource, own.lower)}; });
  add("UPPER", [&](const Sizing& own) { return Cell{Show(resource, own.upper)}; });
}

std::string ContainerTable(const std::vector<Entry>& entries, bool namespaces, bool wide) {
  Columns columns(entries);
  const auto add_text = [&](std::string title, std::string overview::Workload::* text) {
    columns.Add(std::move(title), 'l', [&](const Entry& entry, const Container&) {
      return Cell{(entry.workload->*text).empty() ? "-" : entry.workload->*text};
    });
  };
  if (namespaces) add_text("NAMESPACE", &overview::Workload::ns);
  add_text("VPA", &overview::Workload::name);
  columns.Add("CONTAINER", 'l', [](const Entry&, const Container& own) { return Cell{own.name}; });
  columns.Add("PODS", 'r', [](const Entry&, const Container& own) {
    return Cell{own.pods > 0 ? absl::StrCat(own.pods) : "-"};
  });
  const bool live = std::ranges::any_of(entries, LiveDiffers);
  for (const Resource resource : kResources) AddResource(columns, resource, live, wide);
  columns.Add("CONFIDENCE", 'l', [](const Entry&, const Container& own) {
    return Cell{overview::ShowConfidence(own.Confidence())};
  });
  if (wide) {
    add_text("WORKLOAD", &overview::Workload::target);
    add_text("MODE", &overview::Workload::update_mode);
  }
  columns.Add("VERDICT", 'l', VerdictCell);
  return columns.Format();
}

std::string UnsafeNote(const std::vector<Entry>& entries) {
  const auto count = std::ranges::count_if(entries, [](const Entry& entry) {
    return entry.container != nullptr &&
           std::ranges::any_of(entry.container->resources,
                               [](const Sizing& own) { return !!own.safe; });
  });
  if (count == 0) return "";
  return absl::StrCat("\nThe target of ", Count(count, "container"),
                      " is not safe to apply as it is, for the reason in brackets. Verdicts and\n"
                      "totals go by a safe one, which `snug explain` gives.\n");
}

std::string HpaTable(const overview::Overview& overview) {
  std::vector<std::vector<Cell>> rows(1);
  for (const char* title :
       {"UNDER AN HPA", "BOUNDS", "PODS NOW", "AT TARGET", "RANGE", "AT TARGET", "NOTE"}) {
    rows[0].push_back({title, Style::kBold});
  }
  for (const overview::Workload& workload : overview.workloads) {
    if (!workload.scaling) continue;
    const overview::Scaling& own = *workload.scaling;
    const auto range = [&](hpa::Outcome hpa::Outlook::* which) {
      return own.outlook
                 ? overview::ShowRange((*own.outlook.*which).least, (*own.outlook.*which).most)
                 : "-";
    };
    const bool has_proposal = own.outlook && (own.outlook->max || !own.outlook->targets.empty());
    const std::string_view note = has_proposal ? "`snug explain` has a proposal" : "";
    rows.push_back(
        {{overview.ns.empty() ? workload.ns + "/" + workload.name : workload.name},
         {overview::ShowRange(own.hpa->min, own.hpa->max)},
         {absl::StrCat(own.replicas)},
         {absl::StrCat(own.replicas_after)},
         {range(&hpa::Outlook::today)},
         {range(&hpa::Outlook::next)},
         {own.sized ? std::string(note)
                    : absl::StrCat("the published target takes ",
                                   Count(own.replicas_as_published, "pod"), "; use --with-hpas")}});
  }
  return rows.size() > 1 ? "\n" + FormatTable(rows, "lrrrrrl") : "";
}

std::string PlanText(const overview::Overview& overview) {
  std::string text;
  for (const std::string& note : PlanNotes(overview)) text += Wrap(Printable(note), "");
  return text.empty() ? text : "\n" + text;
}

std::string TotalTable(const overview::Totals& totals) {
  std::vector<std::vector<Cell>> rows(1);
  for (const char* title : {"ALL PODS", "REQUESTED", "TARGET", "CHANGE", "SPARE", "SHORT"}) {
    rows[0].push_back({title, Style::kBold});
  }
  for (const Resource resource : kResources) {
    const overview::Total& total = totals.resources[resource];
    if (!total.known) continue;
    const auto cell = [&](double units) { return Cell{explain::FormatUnits(resource, units)}; };
    rows.push_back(
        {{std::string(explain::kResourceTitles[resource])},
         cell(total.requested),
         cell(total.recommended),
         ChangeCell(total.requested > 0 ? std::optional(total.recommended / total.requested - 1)
                                        : std::nullopt),
         cell(total.spare),
         cell(total.shortage)});
  }
  return rows.size() > 1 ? "\n" + FormatTable(rows, "l") : "";
}

struct Arguments {
  OverviewSource source;
  std::string format;
  bool fail_on_risk = false;
};

absl::StatusOr<int> ShowStatus(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const overview::Overview overview,
                   arguments.source.Load("", explain::Detail::kBrief));
  for (const std::string& gap : overview.gaps) Warn(gap);
  const std::vector<Entry> entries = overview::Rank(overview);
  if (IsDataFormat(arguments.format)) {
    RETURN_IF_ERROR(PrintData(arguments.format, overview::StatusJson(overview)));
  } else if (entries.empty()) {
    Warn(overview.ns.empty()
             ? "there are no VPAs; `snug plan` needs none"
             : "there are no VPAs in namespace " + Quoted(overview.ns) + "; try -A");
  } else {
    RETURN_IF_ERROR(Print(ContainerTable(entries, overview.ns.empty(), arguments.format == "wide") +
                          UnsafeNote(entries) + HpaTable(overview) +
                          TotalTable(overview::TotalsOf(overview)) + PlanText(overview)));
  }
  if (!arguments.fail_on_risk) return 0;
  if (!entries.empty() && overview::IsRisk(entries.front().verdict)) return kExitFindings;
  if (overview.gaps.empty()) return 0;
  return absl::UnavailableError(
      "--fail-on-risk cannot rule risks out with part of the data missing");
}

Action Define(FlagSet& flags) {
  const auto arguments = std::make_shared<Arguments>();
  AddOutputFlag(flags, &arguments->format, {"table", "wide", "json", "yaml"});
  flags.Add("fail-on-risk", &arguments->fail_on_risk,
            "Exit with 3 if a container needs more than it requests, or was OOM-killed in the last "
            "day.");
  arguments->source.AddFlags(flags, KubectlFlags::Scope::kNamespaces);
  return [arguments](const std::vector<std::string>& extra) {
    if (!extra.empty()) {
      return Fail("status takes only flags; for one VPA, use `snug explain VPA`", kExitUsage);
    }
    const absl::Status status = arguments->source.Validate();
    return status.ok() ? ExitCode(ShowStatus(*arguments)) : Fail(status.message(), kExitUsage);
  };
}

}  // namespace

Command StatusCommand() {
  return {.name = "status",
          .usage = "[-n NAMESPACE | -A] [-o FORMAT] [flags]",
          .summary = "Show each container's request beside its target, risks and savings first.",
          .details = "Needs only a kubeconfig, and works with any VPA recommender.",
          .define = Define};
}

}  // namespace vpa::cli
