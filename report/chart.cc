#include "report/chart.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"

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

void WriteFields(const Labelled& labelled, JsonWriter& json) {
  json.Key("label").String(labelled.label).Key("value").Double(labelled.value);
  json.Key("colour").String(NameOf(labelled.colour));
}

std::string DrawHistogram(model::Resource resource, int first_bucket,
                          std::span<const double> weights, std::span<const Labelled> marks) {
  const double heaviest = weights.empty() ? 1 : std::ranges::max(weights);
  std::vector<float> heights;
  // Up, so that a rare peak stays in the picture.
  for (const double weight : weights) {
    heights.push_back(static_cast<float>(std::ceil(weight / heaviest * 999)));
  }
  JsonWriter json;
  json.BeginObject().Key("kind").String("histogram").Key("unit").String(NameOf(UnitOf(resource)));
  json.Key("first").Int(first_bucket).Key("weights").String(Pack(heights, 1));
  json.Key("marks").BeginArray();
  for (const Labelled& mark : marks) {
    WriteFields(mark, json.BeginObject());
    json.EndObject();
  }
  return json.EndArray().EndObject().Take();
}

std::string DrawTimeline(model::Resource resource, int64_t start_ms, int64_t step_ms,
                         std::span<const Line> lines) {
  const double unit = resource == model::kCpu ? 1e-3 : 1 << 20;
  JsonWriter json;
  json.BeginObject().Key("kind").String("timeline").Key("unit").String(NameOf(UnitOf(resource)));
  json.Key("start").Double(static_cast<double>(start_ms) / 1000);
  json.Key("step").Double(static_cast<double>(step_ms) / 1000).Key("scale").Double(unit);
  json.Key("marksOverruns").Bool(resource == model::kMemory).Key("lines").BeginArray();
  for (const Line& line : lines) {
    json.BeginObject().Key("label").String(line.label).Key("colour").String(NameOf(line.colour));
    json.Key("values").String(Pack(line.values, unit)).EndObject();
  }
  return json.EndArray().EndObject().Take();
}

}  // namespace vpa::report
