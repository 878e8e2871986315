#include "cli/capacity/node_flags.h"

#include <algorithm>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "base/status.h"
#include "base/text.h"
#include "capacity/price_table.h"
#include "cli/text_file.h"
#include "usage/node_prices.h"

namespace vpa::cli {
namespace {

using capacity::AnalysisOptions;

constexpr std::string_view kPriceGroup = "Prices of nodes";
constexpr std::string_view kRuleGroup =
    "Scale-down rules (an OpenShift ClusterAutoscaler supplies the defaults)";

void AddFraction(FlagSet& flags, std::string name, double* value, std::string help) {
  flags.Add({.name = std::move(name),
             .type = "FRACTION",
             .help = std::move(help),
             .default_text = absl::StrCat(*value),
             .set = [value](std::string_view text) {
               if (absl::SimpleAtod(text, value) && *value >= 0 && *value <= 1)
                 return absl::OkStatus();
               return absl::InvalidArgumentError("expected a fraction from 0 to 1, such as 0.4");
             }});
}

void AddRuleFlags(FlagSet& flags, AnalysisOptions& options) {
  flags.Group(std::string(kRuleGroup));
  flags.Add({.name = "utilization",
             .type = "max|cpu|memory",
             .help = "What is compared with the threshold. Moved pods must fit in every resource "
                     "regardless.",
             .default_text = "max",
             .set = [&options](std::string_view text) {
               const auto& names = capacity::kMeasureNames;
               const auto* const found = std::ranges::find(names, text);
               if (found == names.end())
                 return absl::InvalidArgumentError("expected max, cpu or memory");
               options.measure = static_cast<capacity::Measure>(found - names.begin());
               return absl::OkStatus();
             }});
  AddFraction(flags, "threshold", &options.threshold, "A node at or under this may go.");
  AddFraction(flags, "gpu-threshold", &options.gpu_threshold,
              "The same for GPU nodes, which are judged on their GPUs alone.");
  AddFraction(flags, "autoscaler-threshold", &options.autoscaler_threshold,
              "The autoscaler's own threshold, for the advice on memory-bound nodes.");
  flags.Add({.name = "pool-min",
             .type = "POOL=N",
             .help = "A pool is autoscaled down to this size. May be repeated.",
             .set = [&options](std::string_view text) {
               const std::pair<std::string, std::string> parts =
                   absl::StrSplit(text, absl::MaxSplits('=', 1));
               int64_t& min = options.pool_minima[parts.first];
               if (absl::SimpleAtoi(parts.second, &min) && min >= 0) return absl::OkStatus();
               return absl::InvalidArgumentError("expected a pool and a size, such as workers=3");
             }});
  flags.Add("pod-priority-threshold", &options.priority_cutoff,
            "Pods of a lower priority do not count.");
  flags.Add("ignore-daemonsets-utilization", &options.ignore_daemonsets,
            "Leave DaemonSet pods out of utilization.");
  flags.Add("ignore-mirror-pods-utilization", &options.ignore_mirror_pods,
            "Leave mirror pods out of utilization.");
  flags.Add("skip-nodes-with-custom-controller-pods", &options.skip_custom_controller_pods,
            "A pod of a custom controller keeps its node.");
  flags.Add("skip-nodes-with-system-pods", &options.skip_system_pods,
            "A young kube-system pod without a disruption budget keeps its node.");
  flags.Add("skip-nodes-with-local-storage", &options.skip_local_storage,
            "A pod with a hostPath or emptyDir volume keeps its node.");
}

// What the command line leaves out comes from the cluster's own autoscaler.
AnalysisOptions Resolve(AnalysisOptions options, const FlagSet& flags,
                        const capacity::Inventory& inventory) {
  const AnalysisOptions own = AnalysisOptions::For(inventory);
  if (!flags.Given("autoscaler-threshold")) {
    const bool same_rule = flags.Given("threshold") && options.measure == capacity::Measure::kMax;
    options.autoscaler_threshold = same_rule ? options.threshold : own.autoscaler_threshold;
  }
  if (!flags.Given("threshold")) options.threshold = options.autoscaler_threshold;
  if (!flags.Given("pod-priority-threshold")) options.priority_cutoff = own.priority_cutoff;
  if (!flags.Given("ignore-daemonsets-utilization"))
    options.ignore_daemonsets = own.ignore_daemonsets;
  if (!flags.Given("skip-nodes-with-local-storage"))
    options.skip_local_storage = own.skip_local_storage;
  return options;
}

}  // namespace

void NodeFlags::Add(FlagSet& flags) {
  flags_ = &flags;
  flags.Group(std::string(kPriceGroup));
  flags.Add("prices", &table_path_, "A CSV file with the columns instance_type and hourly_price.")
      .type = "FILE";
  flags.Add("opencost", &opencost_,
            "Price the nodes that the file does not by OpenCost's metrics in Prometheus.");
  AddRuleFlags(flags, options_);
}

absl::Status NodeFlags::RefuseAll(std::string_view why) const {
  for (const FlagSet::Flag& flag : flags_->flags()) {
    if (flag.given && (flag.group == kPriceGroup || flag.group == kRuleGroup))
      return absl::InvalidArgumentError(absl::StrCat("--", flag.name, " has no effect ", why));
  }
  return absl::OkStatus();
}

absl::Status NodeFlags::LoadPrices(const plan::Prices& rates) {
  capacity::PriceList& prices = options_.prices;
  prices.currency = rates.currency;
  prices.rates_given = flags_->Given("price-per-core-hour") || flags_->Given("price-per-gib-hour");
  if (prices.rates_given)
    std::tie(prices.core_hour, prices.gib_hour) = std::pair(rates.core_hour, rates.gib_hour);
  if (!flags_->Given("prices")) return absl::OkStatus();
  const auto read = [&]() -> absl::Status {
    ASSIGN_OR_RETURN(const std::string text,
                     ReadTextFile(table_path_, capacity::kMaxPriceTableBytes,
                                  "give CSV with the instance types that the cluster may use"));
    ASSIGN_OR_RETURN(prices.table, capacity::ParsePriceTable(text));
    return absl::OkStatus();
  };
  return WithContext("--prices " + Quoted(table_path_, 200), read());
}

capacity::Analysis NodeFlags::Analyze(
    const capacity::Inventory& inventory, std::optional<capacity::PlanSizes> sizes,
    absl::FunctionRef<absl::StatusOr<FoundPrometheus>()> find) const {
  AnalysisOptions options = Resolve(options_, *flags_, inventory);
  if (sizes) {
    options.sizes = std::move(sizes->safe);
    options.other_sizes = std::move(sizes->others);
  }
  absl::Status problem;
  if (const auto prometheus = opencost_ ? find() : absl::NotFoundError(""); prometheus.ok()) {
    auto prices = usage::FetchNodePrices(prometheus->options);
    problem = prices.status();
    if (prices.ok()) options.prices.by_node = *std::move(prices);
  }
  capacity::Analysis analysis = capacity::Analyze(inventory, options, absl::Now());
  if (!problem.ok())
    analysis.notes.push_back(absl::StrCat("OpenCost's prices cannot be read: ", problem.message()));
  return analysis;
}

}  // namespace vpa::cli
