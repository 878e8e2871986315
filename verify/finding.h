// What came of each change in a plan.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "absl/time/time.h"
#include "plan/change.h"
#include "plan/plan.h"
#include "plan/subject.h"
#include "verify/checks.h"
#include "verify/promise.h"

namespace vpa::verify {

struct Finding {
  const Promise* promise = nullptr;
  Verdict verdict = Verdict::kUnverified;
  std::vector<std::string> notes;  // the reasons, a clause each

  // The rest is only for a change that has been applied.
  std::vector<Check> checks;
  std::optional<absl::Time> since;
  absl::Duration observed;
  // In cores and bytes. Unless measured, it is reckoned from the template and today's replicas.
  std::optional<model::PerResource<double>> saving;
  bool saving_measured = false;
  std::optional<plan::Change> undo;  // if it regressed
};

// Why there is nothing to check; empty if the template has the new values.
std::optional<Finding> Unapplied(const Promise& promise, const plan::Subject& subject);

// For a change that has been applied. A regression shows at once, but kOk takes `min_observed`.
Finding Judge(const Evidence& evidence, absl::Duration min_observed);

struct Report {
  // In cores and bytes, over the findings that have a saving.
  struct Savings {
    int64_t workloads = 0;
    model::PerResource<double> promised = {};
    model::PerResource<double> realised = {};
  };

  Savings Sum() const;
  int64_t CountOf(Verdict verdict) const;

  const SavedPlan& plan;
  absl::Time time;
  std::string source;  // empty: the cluster alone
  std::vector<std::string> warnings;
  std::vector<Finding> findings;
};

// The document of `snug verify -o json`.
std::string ReportJson(const Report& report);

}  // namespace vpa::verify
