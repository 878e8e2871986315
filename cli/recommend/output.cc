#include "cli/recommend/output.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "base/json_writer.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "explain/units.h"
#include "policy/recommend.h"

namespace vpa::cli {
namespace {

using backtest::ContainerProposal;
using backtest::Proposal;
using model::kResources;
using model::Resource;

// Without the "kind/" that sets it apart from a namesake.
std::string_view ObjectName(const Proposal& proposal) {
  return std::string_view(proposal.name).substr(proposal.name.find('/') + 1);
}

// Leaves out what is negative.
void WriteAmounts(const model::Usage& amounts, JsonWriter& json) {
  json.BeginObject();
  for (const Resource resource : kResources) {
    if (amounts[resource] < 0) continue;
    json.Key(model::kResourceNames[resource]);
    json.String(policy::QuantityOf(resource, amounts[resource]).ToString());
  }
  json.EndObject();
}

model::Usage Measured(const ContainerProposal& container, model::Usage amounts) {
  for (const Resource resource : kResources) {
    if (!container.measured[resource]) amounts[resource] = usage::kMissing;
  }
  return amounts;
}

void WriteContainers(const Proposal& proposal, bool init, JsonWriter& json) {
  constexpr int64_t kMiB = 1 << 20;
  if (std::ranges::count(proposal.containers, init, &ContainerProposal::init) == 0) return;
  json.Key(init ? "initContainers" : "containers").BeginArray();
  for (const ContainerProposal& container : proposal.containers) {
    if (container.init != init) continue;
    model::Usage target = container.advice.target;
    target[model::kMemory] = (target[model::kMemory] + kMiB - 1) / kMiB * kMiB;
    json.BeginObject().Key("name").String(container.name).Key("resources").BeginObject();
    WriteAmounts(Measured(container, target), json.Key("requests"));
    json.EndObject().EndObject();
  }
  json.EndArray();
}

std::string ShellWord(std::string_view text) {
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("-./=").find(c) != std::string_view::npos;
  };
  if (std::ranges::all_of(text, plain)) return std::string(text);
  return absl::StrCat("'", absl::StrReplaceAll(Printable(text), {{"'", R"('\'')"}}), "'");
}

std::string Span(absl::Duration span) {
  if (span < absl::Hours(1)) return absl::StrCat(absl::ToInt64Minutes(span), "m");
  const double hours = absl::ToDoubleHours(span);
  return hours < 24 ? absl::StrFormat("%.0fh", hours) : absl::StrFormat("%.1fd", hours / 24);
}

}  // namespace

std::string ProposalsTable(std::span<const Proposal> proposals) {
  std::vector<std::vector<std::string>> rows = {{"NAMESPACE", "WORKLOAD", "CONTAINER", "CPU NOW",
                                                 "CPU", "MEMORY NOW", "MEMORY", "HISTORY",
                                                 "LAST SEEN (UTC)"}};
  for (const Proposal& proposal : proposals) {
    for (const ContainerProposal& container : proposal.containers) {
      std::vector<std::string> row = {proposal.ns, proposal.name, container.name};
      for (const Resource resource : kResources) {
        for (const model::Usage& amounts :
             {usage::ToUsage(container.request), Measured(container, container.advice.target)}) {
          const model::Amount amount = amounts[resource];
          row.push_back(amount < 0 ? "-" : explain::FormatAmount(resource, amount));
        }
      }
      row.push_back(Span(container.last_sample - container.first_sample));
      row.push_back(absl::FormatTime("%F %H:%M", container.last_sample, absl::UTCTimeZone()));
      rows.push_back(std::move(row));
    }
  }
  return FormatTable(rows, 3);
}

std::string ProposalsJson(std::span<const Proposal> proposals) {
  JsonWriter json;
  json.BeginObject().Key("version").Int(1).Key("workloads").BeginArray();
  for (const Proposal& proposal : proposals) {
    json.BeginObject().Key("namespace").String(proposal.ns).Key("workload").String(proposal.name);
    json.Key("kind");
    proposal.kind.empty() ? json.Null() : json.String(proposal.kind);
    json.Key("containers").BeginArray();
    for (const ContainerProposal& container : proposal.containers) {
      json.BeginObject().Key("container").String(container.name);
      WriteAmounts(usage::ToUsage(container.request), json.Key("request"));
      WriteAmounts(Measured(container, container.advice.target), json.Key("target"));
      WriteAmounts(Measured(container, container.advice.lower), json.Key("lower_bound"));
      WriteAmounts(Measured(container, container.advice.upper), json.Key("upper_bound"));
      json.Key("from").Time(container.first_sample).Key("to").Time(container.last_sample);
      json.EndObject();
    }
    json.EndArray().Key("patch");
    CanPatch(proposal) ? json.Raw(Patch(proposal)) : json.Null();
    json.EndObject();
  }
  return json.EndArray().EndObject().Take() + "\n";
}

bool CanPatch(const Proposal& proposal) {
  constexpr std::string_view kKinds[] = {
      "",           "Deployment", "StatefulSet",          "DaemonSet",
      "ReplicaSet", "CronJob",    "ReplicationController"};
  return std::ranges::count(kKinds, proposal.kind) > 0;
}

std::string Patch(const Proposal& proposal) {
  JsonWriter json;
  json.BeginObject().Key("metadata").BeginObject();
  json.Key("namespace").String(proposal.ns).Key("name").String(ObjectName(proposal)).EndObject();
  std::vector<std::string_view> path = {"spec", "template", "spec"};
  if (proposal.kind == "CronJob") path.insert(path.begin(), {"spec", "jobTemplate"});
  for (const std::string_view key : path) json.Key(key).BeginObject();
  WriteContainers(proposal, /*init=*/false, json);
  WriteContainers(proposal, /*init=*/true, json);
  for (size_t i = 0; i < path.size(); ++i) json.EndObject();
  return json.EndObject().Take();
}

std::string KubectlCommand(const Proposal& proposal) {
  const std::string kind =
      proposal.kind.empty() ? "deployment" : absl::AsciiStrToLower(proposal.kind);
  return absl::StrCat("kubectl patch ", ShellWord(absl::StrCat(kind, "/", ObjectName(proposal))),
                      " ", ShellWord("--namespace=" + proposal.ns), " -p ",
                      ShellWord(Patch(proposal)));
}

}  // namespace vpa::cli
