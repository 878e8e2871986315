#include "report/chart.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "base/json_number.h"

namespace vpa::report {
namespace {

// Multiples of `unit`, to four digits, between commas. A repeat is left empty, and a gap is "x".
std::string Pack(std::span<const float> values, double unit) {
  std::string packed;
  std::string last;
  for (const float value : values) {
    if (!last.empty()) packed += ',';
    std::string text = std::isfinite(value) ? absl::StrFormat("%.4g", value / unit) : "x";
    if (text != last) packed += text;
    last = std::move(text);
  }
  return packed;
}

}  // namespace

std::string_view NameOf(Unit unit) {
  constexpr std::array<std::string_view, 8> kNames = {"text",  "count", "number", "cores",
                                                      "bytes", "share", "change", "money"};
  return kNames[static_cast<int>(unit)];
}

std::string_view NameOf(Colour colour) {
  constexpr std::array<std::string_view, 7> kNames = {"usage", "today", "classic", "adaptive",
                                                      "live",  "good",  "bad"};
  return kNames[static_cast<int>(colour)];
}

Json ToJson(const Labelled& labelled) {
  const auto& [label, value, colour] = labelled;
  return {{"label", label}, {"value", JsonNumber(value)}, {"colour", NameOf(colour)}};
}

std::string DrawHistogram(model::Resource resource, int first_bucket,
                          std::span<const double> weights, std::span<const Labelled> marks) {
  const double heaviest = weights.empty() ? 1 : std::ranges::max(weights);
  std::vector<float> heights;
  // Up, so that a rare peak stays in the picture.
  for (const double weight : weights) {
    heights.push_back(static_cast<float>(std::ceil(weight / heaviest * 999)));
  }
  Json json = {{"kind", "histogram"},
               {"unit", NameOf(UnitOf(resource))},
               {"first", first_bucket},
               {"weights", Pack(heights, 1)},
               {"marks", Json::array()}};
  for (const Labelled& mark : marks) json["marks"].push_back(ToJson(mark));
  return ToText(json);
}

std::string DrawTimeline(model::Resource resource, int64_t start_ms, int64_t step_ms,
                         std::span<const Line> lines) {
  const double unit = resource == model::kCpu ? 1e-3 : 1 << 20;
  Json json = {{"kind", "timeline"},
               {"unit", NameOf(UnitOf(resource))},
               {"start", JsonNumber(static_cast<double>(start_ms) / 1000)},
               {"step", JsonNumber(static_cast<double>(step_ms) / 1000)},
               {"scale", JsonNumber(unit)},
               {"marksOverruns", resource == model::kMemory},
               {"lines", Json::array()}};
  for (const auto& [label, colour, values] : lines) {
    json["lines"].push_back(
        {{"label", label}, {"colour", NameOf(colour)}, {"values", Pack(values, unit)}});
  }
  return ToText(json);
}

}  // namespace vpa::report
