#include "report/page.h"

#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/json_number.h"
#include "base/version.h"
#include "model/resource.h"
#include "report/chart.h"

namespace vpa::report {

// The page's style sheets and scripts, embedded by the build.
extern const char* const kStyle;
extern const char* const kChartLibrary;
extern const char* const kChartLibraryLicence;
extern const char* const kScript;

namespace {

constexpr std::string_view kHead = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
      content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>Snug</title>
)";

// The overloads of ToJson give the report's data, as the scripts read it.
template <typename T>
Json ToJson(const std::vector<T>& items);

Json ToJson(const Value& value) {
  const double* number = std::get_if<double>(&value);
  return number != nullptr ? JsonNumber(*number) : Json(std::get<std::string>(value));
}

Json ToJson(const Figure& figure) {
  constexpr std::array<std::string_view, 3> kTones = {"", "good", "bad"};
  return {{"label", figure.label},
          {"unit", NameOf(figure.unit)},
          {"caption", figure.caption},
          {"tone", kTones[static_cast<int>(figure.tone)]},
          {"value", ToJson(figure.value)}};
}

Json ToJson(const Comparison& comparison) {
  const auto& [title, unit, bars] = comparison;
  return {{"title", title}, {"unit", NameOf(unit)}, {"bars", ToJson(bars)}};
}

Json ToJson(const Chart& chart) {
  Json json = {{"title", chart.title}, {"notes", chart.notes}};
  if (!chart.drawing.empty()) json["drawing"] = Json::parse(chart.drawing);
  return json;
}

Json ToJson(const Panel& panel) {
  return {{"title", panel.title}, {"text", panel.text}, {"charts", ToJson(panel.charts)}};
}

Json ToJson(const Column& column) {
  return {{"title", column.title},
          {"unit", NameOf(column.unit)},
          {"group", column.group},
          {"help", column.help},
          {"alarms", column.alarms}};
}

Json ToJson(const Row& row) {
  Json json = {{"cells", ToJson(row.cells)}};
  if (const auto& [title, subtitle, panels] = row.detail; !title.empty()) {
    json["detail"] = {{"title", title}, {"subtitle", subtitle}, {"panels", ToJson(panels)}};
  }
  return json;
}

Json ToJson(const Table& table) {
  Json json;
  if (table.sort_by) json["sortBy"] = *table.sort_by;
  json["rowName"] = table.row_name;
  json["columns"] = ToJson(table.columns);
  json["rows"] = ToJson(table.rows);
  return json;
}

Json ToJson(const Section& section) {
  return {{"title", section.title},
          {"text", section.text},
          {"figures", ToJson(section.figures)},
          {"comparisons", ToJson(section.comparisons)},
          {"table", ToJson(section.table)}};
}

Json ToJson(const Page& page) {
  Json buckets;
  for (const model::Resource resource : model::kResources) {
    for (int i = 0; i < histogram::kBuckets; ++i) {
      buckets[NameOf(UnitOf(resource))].push_back(JsonNumber(model::ScaleOf(resource).Start(i)));
    }
  }
  return {{"title", page.title},
          {"subtitle", page.subtitle},
          {"currency", page.currency},
          {"footer", absl::StrCat("Made by Snug ", kVersion, ". Charts by uPlot.")},
          {"notes", page.notes},
          {"sections", ToJson(page.sections)},
          {"buckets", buckets}};
}

template <typename T>
Json ToJson(const std::vector<T>& items) {
  Json array = Json::array();
  for (const T& item : items) array.push_back(ToJson(item));
  return array;
}

}  // namespace

std::string RenderHtml(const Page& page) {
  // With no "<" in it, no name can end the element or open a comment.
  const std::string data = absl::StrReplaceAll(ToText(ToJson(page)), {{"<", "\\u003c"}});
  return absl::StrCat(kHead, "<style>\n", kStyle, "</style>\n</head>\n<body>\n",
                      "<noscript>This report needs JavaScript.</noscript>\n",
                      "<script id=\"data\" type=\"application/json\">", data, "</script>\n",
                      "<script>\n/* uPlot\n", kChartLibraryLicence, "*/\n", kChartLibrary,
                      "</script>\n<script type=\"module\">\n", kScript,
                      "</script>\n</body>\n</html>\n");
}

}  // namespace vpa::report
