#include "cli/commands.h"

#include <algorithm>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "backtest/proposal.h"
#include "base/json.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/engine_flags.h"
#include "cli/hpa_file.h"
#include "cli/recommend/patch.h"
#include "cli/terminal.h"
#include "cli/usage_source.h"
#include "cli/vpa_file.h"
#include "engine/guards/guards.h"
#include "explain/units.h"
#include "overview/scaling.h"

namespace vpa::cli {
namespace {

using backtest::ContainerProposal;
using backtest::Proposal;
using model::kResources;
using model::Resource;

// Of the guards that changed a target, and of the limits that rise.
std::string Notes(const ContainerProposal& container) {
  std::vector<std::string> notes;
  for (const Resource resource : kResources) {
    const std::string label(engine::guards::Of(container.guards[resource]).label);
    if (!label.empty() && std::ranges::count(notes, label) == 0) notes.push_back(label);
    if (const model::Amount limit = container.higher_limit[resource]; limit > 0) {
      notes.push_back(absl::StrCat(model::kResourceNames[resource], " limit to ",
                                   explain::FormatAmount(resource, limit)));
    }
  }
  if (container.oom_kills > 0) notes.push_back(Count(container.oom_kills, "OOM kill") + " seen");
  return absl::StrJoin(notes, ", ");
}

Json GuardsJson(const ContainerProposal& container) {
  Json json = Json::object();
  for (const Resource resource : kResources) {
    if (container.guards[resource] == engine::Step::kEstimate) continue;
    json[model::kResourceNames[resource]] = engine::guards::Of(container.guards[resource]).name;
  }
  return json;
}

std::string Span(absl::Duration span) {
  if (span < absl::Hours(1)) return absl::StrCat(absl::ToInt64Minutes(span), "m");
  const double hours = absl::ToDoubleHours(span);
  return hours < 24 ? absl::StrFormat("%.0fh", hours) : absl::StrFormat("%.1fd", hours / 24);
}

std::string ProposalsTable(std::span<const Proposal> proposals) {
  std::vector<std::vector<Cell>> rows(1);
  for (const char* title : {"NAMESPACE", "WORKLOAD", "CONTAINER", "CPU NOW", "CPU", "MEMORY NOW",
                            "MEMORY", "HISTORY", "LAST SEEN (UTC)", "NOTES"}) {
    rows[0].push_back({title});
  }
  for (const Proposal& proposal : proposals) {
    for (const ContainerProposal& container : proposal.containers) {
      std::vector<std::string> row = {proposal.ns, proposal.name, container.name};
      for (const Resource resource : kResources) {
        for (const model::Usage& amounts :
             {model::ToUsage(container.request), container.advice.target}) {
          const model::Amount amount = amounts[resource];
          row.push_back(amount < 0 ? "-" : explain::FormatAmount(resource, amount));
        }
      }
      row.push_back(Span(container.last_sample - container.first_sample));
      row.push_back(absl::FormatTime("%F %H:%M", container.last_sample, absl::UTCTimeZone()));
      row.push_back(Notes(container));
      std::vector<Cell>& cells = rows.emplace_back();
      for (std::string& text : row) cells.push_back({std::move(text)});
    }
  }
  if (std::ranges::all_of(std::span(rows).subspan(1),
                          [](const auto& row) { return row.back().text.empty(); })) {
    for (std::vector<Cell>& row : rows) row.pop_back();
  }
  return FormatTable(rows, "lllrrrrrrl");
}

overview::Scaling ScalingOf(const Proposal& proposal) {
  return {.hpa = proposal.hpa, .sized = true, .outlook = proposal.outlook};
}

std::string HpaText(std::span<const Proposal> proposals) {
  std::string text;
  for (const Proposal& proposal : proposals) {
    if (!proposal.hpa) continue;
    absl::StrAppend(&text, "\n", Printable(absl::StrCat(proposal.ns, "/", proposal.name)), "\n");
    for (const std::string& sentence : Sentences(ScalingOf(proposal)))
      text += Wrap(Printable(sentence), "  ");
  }
  return text;
}

std::string ProposalsJson(std::span<const Proposal> proposals, absl::Time end) {
  Json workloads = Json::array();
  for (const Proposal& proposal : proposals) {
    Json containers = Json::array();
    for (const ContainerProposal& container : proposal.containers) {
      containers.push_back({{"container", container.name},
                            {"request", AmountsJson(model::ToUsage(container.request))},
                            {"target", AmountsJson(container.advice.target)},
                            {"lower_bound", AmountsJson(container.advice.lower)},
                            {"upper_bound", AmountsJson(container.advice.upper)},
                            {"limit", AmountsJson(model::ToUsage(container.limit))},
                            {"higher_limit", AmountsJson(container.higher_limit)},
                            {"guards", GuardsJson(container)},
                            {"short_history", container.short_history},
                            {"oom_kills", container.oom_kills},
                            {"from", container.first_sample},
                            {"to", container.last_sample}});
    }
    workloads.push_back(
        {{"namespace", proposal.ns},
         {"workload", proposal.name},
         {"kind", proposal.kind.empty() ? Json() : Json(proposal.kind)},
         {"containers", containers},
         {"patch", WhyNoPatch(proposal, end).empty() ? PatchJson(proposal) : Json()}});
    if (proposal.hpa) workloads.back()["hpa"] = ToJson(ScalingOf(proposal));
  }
  return ToText({{"version", 1}, {"workloads", workloads}}) + "\n";
}

struct Arguments {
  UsageSource source;
  VpaFile vpas;
  HpaFile hpas;
  engine::Options options;
  std::string format;
  std::string workload;
};

std::string Format(const std::vector<Proposal>& proposals, absl::Time end, std::string_view format,
                   Progress& progress) {
  if (format == "table") return ProposalsTable(proposals) + HpaText(proposals);
  if (format == "json") return ProposalsJson(proposals, end);
  std::string lines;
  for (const Proposal& proposal : proposals) {
    if (const std::string why = WhyNoPatch(proposal, end); !why.empty()) {
      progress.Warn(
          Printable(absl::StrCat("no patch for ", proposal.kind, proposal.kind.empty() ? "" : " ",
                                 proposal.ns, "/", proposal.name, "; ", why)));
    } else {
      lines += format == "patch" ? ToText(PatchJson(proposal)) + "\n" : KubectlCommands(proposal);
    }
  }
  return lines;
}

absl::Status Recommend(Arguments& arguments) {
  RETURN_IF_ERROR(arguments.vpas.Load(arguments.options));
  RETURN_IF_ERROR(arguments.hpas.Load());
  arguments.source.WantHpas();
  Progress progress(arguments.source.quiet());
  std::vector<Proposal> proposals;
  absl::Time end = arguments.source.end();
  absl::Status loaded = arguments.source.Load(progress, [&](usage::Trace trace) {
    arguments.hpas.ApplyTo(trace);
    end = std::max(end, absl::FromUnixMillis(trace.last_ms));
    for (const usage::WorkloadTrace& workload : trace.workloads) {
      if (!arguments.workload.empty() && workload.name != arguments.workload) continue;
      // With no VPA, nothing will resize the pods later.
      const engine::Settings alone = {.size_sidecars = true,
                                      .update_mode = engine::UpdateMode::kOff};
      const engine::Settings* own = arguments.vpas.Find(workload);
      proposals.push_back(
          backtest::Propose(workload, arguments.options, own != nullptr ? *own : alone));
    }
  });
  if (!arguments.source.IsUsable(loaded)) return loaded;
  arguments.hpas.WarnIfUnused();
  if (proposals.empty()) {
    return absl::NotFoundError(absl::StrCat("the history has no workload ",
                                            Quoted(arguments.workload),
                                            "; leave out --workload to see them all"));
  }
  for (const std::string& caution : Cautions(proposals)) {
    if (!arguments.source.quiet()) progress.Warn(caution);
  }
  RETURN_IF_ERROR(Print(Format(proposals, end, arguments.format, progress)));
  return loaded;
}

Action Define(FlagSet& flags) {
  auto arguments = std::make_shared<Arguments>();
  AddOutputFlag(flags, &arguments->format, {"table", "json", "patch", "kubectl"});
  flags.Add("workload", &arguments->workload, "Only workloads of this name.");
  arguments->vpas.AddFlag(flags);
  arguments->hpas.AddFlag(flags);
  arguments->source.AddFlags(flags);
  AddEngineFlags(flags, arguments->options);
  return [arguments, &flags](const std::vector<std::string>& extra) {
    absl::Status status = arguments->source.Validate(extra);
    status.Update(arguments->source.RefuseUnused(flags));
    status.Update(ValidateEngineFlags(arguments->options));
    // A VPA may choose the other policy.
    if (!flags.Given("vpa")) status.Update(RefuseOtherPolicysFlags(flags, arguments->options));
    return status.ok() ? ExitCode(Recommend(*arguments)) : Fail(status.message(), kExitUsage);
  };
}

}  // namespace

Command RecommendCommand() {
  return {.name = "recommend",
          .usage = "(--prometheus-address URL | --trace FILE) [-n NAMESPACE] [flags]",
          .summary = "Print requests from past usage, with no VPA and nothing installed.",
          .details =
              "-o patch prints a line for each workload, to give to `kubectl patch -p`.\n"
              "-o kubectl prints the whole commands. Nothing is changed until you run them.\n"
              "With access to the cluster, `snug plan` is safer.",
          .define = Define};
}

}  // namespace vpa::cli
