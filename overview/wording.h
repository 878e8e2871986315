// How the terminal and the report put a recommendation into words.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "overview/overview.h"

namespace vpa::overview {

// "587m" or "1.15Gi"; "unlimited" for a bound that is still wide open; "-" if empty.
std::string Show(model::Resource resource, std::optional<model::Amount> amount);
// "+12%"; "-" if empty.
std::string ShowChange(std::optional<double> change);
// "low" under a day of history, "medium" under three days, then "high"; "-" if empty.
std::string ShowConfidence(std::optional<double> confidence);
// "needs more", and in brackets the guards that bear on that; for an unknown verdict, what is
// lacking.
std::string ShowVerdict(const Entry& entry);
// Where the plan would hold back, and what has no VPA.
std::vector<std::string> PlanNotes(const Overview& overview);
// Its target, update mode and where its reasons come from.
std::string Describe(const Workload& workload);
// Its pods and its history.
std::string Describe(const Container& container);
// The sentences that lead to one resource's target. If the reasons at hand lead elsewhere, the
// first says so.
std::vector<std::string> Reasons(const Workload& workload, const Container& container,
                                 model::Resource resource);

}  // namespace vpa::overview
