#include <memory>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/explain/histogram_text.h"
#include "cli/overview_source.h"
#include "cli/terminal.h"
#include "cli/yaml.h"
#include "explain/units.h"
#include "overview/wording.h"

namespace vpa::cli {
namespace {

using overview::Container;
using overview::Show;
using overview::Workload;

constexpr int kHistogramWidth = 56;
constexpr int kHistogramHeight = 5;

std::string Picture(const Container& container, model::Resource resource) {
  const explain::Resource* reasons = container.ReasonsFor(resource);
  if (reasons == nullptr || reasons->histogram.empty()) return "";
  const overview::Sizing& own = container.resources[resource];
  std::vector<HistogramMark> marks;
  if (own.request > 0) marks.push_back({"request", own.request.value_or(0)});
  if (const auto target = own.target()) marks.push_back({"target", *target});
  if (!container.IsExplained(resource)) {
    marks.push_back({own.live ? "live" : "recomputed", reasons->target});
  }
  if (reasons->percentile > 0) {
    marks.push_back({absl::StrCat("p", reasons->percentile * 100), reasons->usage});
  }
  std::string out = "\n";
  int row = 0;
  for (const std::string& line :
       DrawHistogram(resource, reasons->histogram, marks, kHistogramWidth, kHistogramHeight)) {
    absl::StrAppend(&out, "    ",
                    Paint(row++ < kHistogramHeight ? Style::kCyan : Style::kPlain, line), "\n");
  }
  return out;
}

std::string ResourceText(const Workload& workload, const Container& container,
                         model::Resource resource) {
  const overview::Sizing& own = container.resources[resource];
  std::string out =
      absl::StrCat("\n  ", Paint(Style::kBold, explain::kResourceTitles[resource]), ": ");
  out += own.target() ? "target " + Paint(Style::kBold, Show(resource, own.target()))
                      : "no recommendation";
  if (own.request) {
    out += own.request == 0 ? ", no request" : ", request " + Show(resource, own.request);
  }
  if (own.Change()) absl::StrAppend(&out, " (", overview::ShowChange(own.Change()), ")");
  out += "\n";
  for (const std::string& sentence : overview::Reasons(workload, container, resource)) {
    out += Wrap(Printable(sentence), "    ");
  }
  return out + Picture(container, resource);
}

std::string Text(const Workload& workload) {
  std::string out = absl::StrCat(Paint(Style::kBold, workload.ns + "/" + workload.name), "\n",
                                 Wrap(Printable(overview::Describe(workload)), "  "));
  if (workload.containers.empty()) {
    out += "  It has no recommendation. `snug doctor` looks for the cause.\n";
  }
  if (workload.scaling) {
    absl::StrAppend(&out, "\n", Paint(Style::kBold, "Replicas"), "\n");
    for (const std::string& sentence : Sentences(*workload.scaling))
      out += Wrap(Printable(sentence), "  ");
  }
  for (const Container& container : workload.containers) {
    absl::StrAppend(&out, "\n", Paint(Style::kBold, "Container " + container.name), "\n",
                    Wrap(overview::Describe(container), "  "));
    for (const model::Resource resource : model::kResources) {
      out += ResourceText(workload, container, resource);
    }
  }
  return out;
}

struct Arguments {
  OverviewSource source;
  std::string format;
  std::string container;
};

absl::Status Explain(const Arguments& arguments, const std::string& name) {
  ASSIGN_OR_RETURN(overview::Overview overview,
                   arguments.source.Load(name, explain::Detail::kFull));
  for (const std::string& gap : overview.gaps) Warn(gap);
  std::vector<Container>& containers = overview.workloads.front().containers;
  if (!arguments.container.empty()) {
    std::erase_if(containers, [&](const Container& c) { return c.name != arguments.container; });
    if (containers.empty()) {
      return absl::NotFoundError(absl::StrCat("VPA ", Quoted(name), " has no container ",
                                              Quoted(arguments.container),
                                              "; leave out -c to see them all"));
    }
  }
  if (IsDataFormat(arguments.format)) {
    return PrintData(arguments.format, overview::ExplanationJson(overview));
  }
  return Print(Text(overview.workloads.front()));
}

Action Define(FlagSet& flags) {
  const auto arguments = std::make_shared<Arguments>();
  AddOutputFlag(flags, &arguments->format, {"text", "json", "yaml"});
  flags.Add("container", &arguments->container, "Only this container.").letter = 'c';
  arguments->source.AddFlags(flags, KubectlFlags::Scope::kNamespace);
  return [arguments](const std::vector<std::string>& names) {
    const std::string name(names.size() == 1 ? absl::StripPrefix(names[0], "vpa/") : "");
    if (name.empty() || name == "." || name == "..") {
      return Fail("name one VPA, as in `snug explain web -n shop`", kExitUsage);
    }
    if (const absl::Status status = arguments->source.Validate(); !status.ok()) {
      return Fail(status.message(), kExitUsage);
    }
    return ExitCode(Explain(*arguments, name));
  };
}

}  // namespace

Command ExplainCommand() {
  return {.name = "explain",
          .usage = "VPA [-n NAMESPACE] [-c CONTAINER] [-o FORMAT] [flags]",
          .summary = "Show how a VPA's targets came about, with its histograms.",
          .details =
              "Without --server, the steps are recomputed from checkpoints. If the "
              "recommender runs with\nother than the default margins, floors or caps, give the "
              "same ones here.",
          .define = Define};
}

}  // namespace vpa::cli
