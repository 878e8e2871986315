// Builds PromQL in which names from outside stay text.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace vpa::usage::promql {

bool IsLabelName(std::string_view text);
bool IsMetricName(std::string_view text);

// label="value". The label is a label name, here and below.
std::string Is(std::string_view label, std::string_view value);
// label=~"a|b", which matches those values and nothing else.
std::string IsAnyOf(std::string_view label, std::span<const std::string_view> values);
// `matchers`, and label="value" for each pair.
std::string And(std::string matchers, std::span<const std::pair<std::string, std::string>> pairs);

// If `query` only selects series, perhaps over a range: its selector, with `matchers` added.
std::optional<std::string> Narrow(std::string_view query, std::string_view matchers);

}  // namespace vpa::usage::promql
