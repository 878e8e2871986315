// The flags for nodes' prices and scale-down rules, which capacity, plan and report share.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "base/flags.h"
#include "capacity/analysis.h"
#include "capacity/saved_plan.h"
#include "cli/prometheus_finder.h"
#include "plan/prices.h"

namespace vpa::cli {

class NodeFlags {
 public:
  // The flags write into this object, and must outlive its use. Each command has its own
  // --price-per-core-hour and --price-per-gib-hour.
  void Add(FlagSet& flags);
  // Fails if any of them is given. `why` completes "has no effect".
  absl::Status RefuseAll(std::string_view why) const;

  bool uses_opencost() const { return opencost_; }

  // Reads the price table. The rates count only if their flags are given.
  absl::Status LoadPrices(const plan::Prices& rates);
  // With no `sizes`, it takes the VPAs' targets. `find` is called only for OpenCost's prices.
  capacity::Analysis Analyze(const capacity::Inventory& inventory,
                             std::optional<capacity::PlanSizes> sizes,
                             absl::FunctionRef<absl::StatusOr<FoundPrometheus>()> find) const;

 private:
  const FlagSet* flags_ = nullptr;
  capacity::AnalysisOptions options_;
  std::string table_path_;
  bool opencost_ = true;
};

}  // namespace vpa::cli
