// `snug machinesets check` and `sync`.
#include <algorithm>
#include <memory>

#include "absl/strings/str_format.h"
#include "base/json.h"
#include "base/status.h"
#include "base/text.h"
#include "capacity/scale_annotations.h"
#include "cli/openshift/openshift.h"
#include "cli/terminal.h"
#include "cli/yaml.h"

namespace vpa::cli {
namespace {

using capacity::Finding;

constexpr int kMaxAttempts = 10;

struct Arguments {
  KubectlFlags kubectl;
  std::string format;
  bool sync = false;
  bool dry_run = false;
};

struct Outcome {
  capacity::MachineSet set;
  std::vector<Finding> findings;
  bool repaired = false;
  absl::Status failure;
};

// A write that conflicts is worked out afresh, since the other writer may have changed its source.
absl::Status Repair(Kubectl& kubectl, Outcome& outcome) {
  const std::string path = capacity::PathOf(outcome.set);
  for (int attempt = 1;; ++attempt) {
    const capacity::Annotations repairs = capacity::Repairs(outcome.findings);
    if (repairs.empty()) return absl::OkStatus();
    absl::Status status =
        kubectl.Send(kube::MergePatch(path, capacity::AnnotationPatch(outcome.set, repairs)));
    outcome.repaired = status.ok();
    if (!absl::IsAborted(status) || attempt == kMaxAttempts) return status;
    RETURN_IF_ERROR(kubectl.Get(path, [&](kube::Value object) {
      outcome.set = capacity::MachineSet::Read(object);
      outcome.findings = capacity::CheckAnnotations(outcome.set.annotations);
      return absl::OkStatus();
    }));
  }
}

std::string ToJson(const std::vector<Outcome>& outcomes) {
  Json sets = Json::array();
  for (const auto& [set, findings, repaired, failure] : outcomes) {
    Json list = Json::array();
    for (const Finding& finding : findings) {
      Json& json = list.emplace_back(Json{{"kind", finding.kind_name()}, {"key", finding.key}});
      if (!finding.found.empty()) json["found"] = finding.found;
      if (!finding.repair.empty()) json["repair"] = finding.repair;
      json["message"] = finding.message;
    }
    sets.push_back(
        {{"namespace", set.ns}, {"name", set.name}, {"repaired", repaired}, {"findings", list}});
  }
  return ToText({{"version", 1}, {"machine_sets", sets}});
}

std::string Text(const std::vector<Outcome>& outcomes, bool dry_run) {
  if (outcomes.empty()) return "No MachineSets found.\n";
  std::string text;
  for (const auto& [set, findings, repaired, failure] : outcomes) {
    absl::StrAppend(&text, Paint(Style::kBold, set.ns + "/" + set.name),
                    findings.empty() ? ": in sync\n" : "\n");
    const char* const verb = repaired ? "set to" : (dry_run ? "would be set to" : "should be");
    for (const Finding& finding : findings) {
      absl::StrAppendFormat(&text, "  %-10s  %s", finding.kind_name(), finding.key);
      if (!finding.repair.empty()) {
        if (!finding.found.empty()) absl::StrAppend(&text, " (", Printable(finding.found), ")");
        absl::StrAppend(&text, " ", verb, " ", finding.repair);
      }
      absl::StrAppend(&text, ": ", Printable(finding.message), "\n");
    }
  }
  return text;
}

absl::Status Run(const Arguments& arguments, const std::vector<std::string>& names) {
  ASSIGN_OR_RETURN(const std::unique_ptr<Kubectl> kubectl, arguments.kubectl.Connect());
  ASSIGN_OR_RETURN(const std::vector<capacity::MachineSet> sets, ListMachineSets(*kubectl));
  for (const std::string& name : names) {
    if (std::ranges::count(sets, name, &capacity::MachineSet::name) == 0) {
      return absl::NotFoundError(absl::StrCat("there is no MachineSet ", Quoted(name)));
    }
  }
  std::vector<Outcome> outcomes;
  int unresolved = 0;
  for (const capacity::MachineSet& set : sets) {
    if (!names.empty() && std::ranges::count(names, set.name) == 0) continue;
    Outcome outcome = {set, capacity::CheckAnnotations(set.annotations)};
    if (arguments.sync && !arguments.dry_run) outcome.failure = Repair(*kubectl, outcome);
    if (absl::IsNotFound(outcome.failure)) continue;  // deleted meanwhile
    if (!outcome.failure.ok()) {
      Warn(absl::StrCat("cannot repair ", Printable(set.name), ": ", outcome.failure.message()));
    }
    const auto is_unresolved = [&](const Finding& finding) {
      return finding.kind == Finding::Kind::kMalformed ||
             (!finding.repair.empty() && (!arguments.sync || !outcome.failure.ok()));
    };
    unresolved += std::ranges::any_of(outcome.findings, is_unresolved) ? 1 : 0;
    outcomes.push_back(std::move(outcome));
  }
  RETURN_IF_ERROR(IsDataFormat(arguments.format) ? PrintData(arguments.format, ToJson(outcomes))
                                                 : Print(Text(outcomes, arguments.dry_run)));
  if (unresolved == 0) return absl::OkStatus();
  return absl::FailedPreconditionError(absl::StrFormat(
      "%d of %d MachineSets need attention%s", unresolved, outcomes.size(),
      arguments.sync ? "" : "; `snug machinesets sync` repairs all but malformed values"));
}

template <bool kSync>
Action Define(FlagSet& flags) {
  auto arguments = std::make_shared<Arguments>();
  arguments->sync = kSync;
  if (kSync) AddDryRunFlag(flags, &arguments->dry_run);
  AddOutputFlag(flags, &arguments->format, {"text", "json", "yaml"});
  arguments->kubectl.Add(flags, KubectlFlags::Scope::kNamespaces, capacity::kMachineNamespace);
  return [arguments](const auto& names) { return ExitCode(Run(*arguments, names)); };
}

}  // namespace

std::vector<Command> MachineSetsCommands() {
  return {
      {.name = "machinesets check",
       .usage = "[NAME...] [flags]",
       .summary = "Compare OpenShift's and upstream's scale-from-zero annotations.",
       .details = "Exits with 1 if an annotation needs repair or is malformed.",
       .define = Define<false>},
      {.name = "machinesets sync",
       .usage = "[NAME...] [--dry-run] [flags]",
       .summary = "Repair the scale-from-zero annotations.",
       .details = "Fills in either set from the other; where they differ, upstream's wins.\n"
                  "A malformed value is left alone and reported, and the exit code is then 1.",
       .define = Define<true>},
  };
}

}  // namespace vpa::cli
