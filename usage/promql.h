// Builds PromQL in which names from outside stay text.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace vpa::usage::promql {

bool IsLabelName(std::string_view text);
bool IsMetricName(std::string_view text);

// label="value". The label is a label name, here and below.
std::string Is(std::string_view label, std::string_view value);
// label=~"a|b", which matches those values and nothing else.
std::string IsAnyOf(std::string_view label, std::span<const std::string_view> values);

// If `query` only selects series, perhaps over a range: its selector, with `matchers` added.
std::optional<std::string> Narrow(std::string_view query, std::string_view matchers);

}  // namespace vpa::usage::promql
