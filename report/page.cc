#include "report/page.h"

#include <array>
#include <type_traits>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/json_writer.h"
#include "base/version.h"
#include "model/resource.h"
#include "report/assets.h"
#include "report/chart.h"

namespace vpa::report {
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

// The report's data, as the scripts read it.
class Writer {
 public:
  std::string Json(const Page& page) && {
    json_.BeginObject();
    Field("title", page.title).Field("subtitle", page.subtitle).Field("currency", page.currency);
    Field("footer", absl::StrCat("Made by Snug ", kVersion, ". Charts by uPlot."));
    List("notes", page.notes).List("sections", page.sections);
    json_.Key("buckets").BeginObject();
    for (const model::Resource resource : model::kResources) {
      json_.Key(NameOf(UnitOf(resource))).BeginArray();
      for (int i = 0; i < histogram::kBuckets; ++i) json_.Double(model::ScaleOf(resource).Start(i));
      json_.EndArray();
    }
    return json_.EndObject().EndObject().Take();
  }

 private:
  Writer& Field(std::string_view key, std::string_view text) {
    json_.Key(key).String(text);
    return *this;
  }

  template <typename T>
  Writer& List(std::string_view key, const std::vector<T>& items) {
    json_.Key(key).BeginArray();
    for (const T& item : items) {
      if constexpr (std::is_convertible_v<T, Value>) {
        Write(item);
      } else {
        json_.BeginObject();
        Fields(item);
        json_.EndObject();
      }
    }
    json_.EndArray();
    return *this;
  }

  void Write(const Value& value) {
    if (const double* number = std::get_if<double>(&value)) {
      json_.Double(*number);
    } else {
      json_.String(std::get<std::string>(value));
    }
  }

  void Fields(const Figure& figure) {
    constexpr std::array<std::string_view, 3> kTones = {"", "good", "bad"};
    Field("label", figure.label).Field("unit", NameOf(figure.unit));
    Field("caption", figure.caption).Field("tone", kTones[static_cast<int>(figure.tone)]);
    json_.Key("value");
    Write(figure.value);
  }

  void Fields(const Labelled& bar) { WriteFields(bar, json_); }

  void Fields(const Comparison& comparison) {
    Field("title", comparison.title).Field("unit", NameOf(comparison.unit));
    List("bars", comparison.bars);
  }

  void Fields(const Chart& chart) {
    Field("title", chart.title).List("notes", chart.notes);
    if (!chart.drawing.empty()) json_.Key("drawing").Raw(chart.drawing);
  }

  void Fields(const Panel& panel) {
    Field("title", panel.title).Field("text", panel.text).List("charts", panel.charts);
  }

  void Fields(const Column& column) {
    Field("title", column.title).Field("unit", NameOf(column.unit));
    Field("group", column.group).Field("help", column.help);
    List("alarms", column.alarms);
  }

  void Fields(const Row& row) {
    List("cells", row.cells);
    if (row.detail.title.empty()) return;
    json_.Key("detail").BeginObject();
    Field("title", row.detail.title).Field("subtitle", row.detail.subtitle);
    List("panels", row.detail.panels);
    json_.EndObject();
  }

  void Fields(const Section& section) {
    Field("title", section.title).Field("text", section.text);
    List("figures", section.figures).List("comparisons", section.comparisons);
    const Table& table = section.table;
    json_.Key("table").BeginObject();
    if (table.sort_by) json_.Key("sortBy").Int(static_cast<int64_t>(*table.sort_by));
    Field("rowName", table.row_name).List("columns", table.columns).List("rows", table.rows);
    json_.EndObject();
  }

  JsonWriter json_;
};

}  // namespace

std::string RenderHtml(const Page& page) {
  // With no "<" in it, no name can end the element or open a comment.
  const std::string data = absl::StrReplaceAll(Writer().Json(page), {{"<", "\\u003c"}});
  return absl::StrCat(kHead, "<style>\n", kStyle, "</style>\n</head>\n<body>\n",
                      "<noscript>This report needs JavaScript.</noscript>\n",
                      "<script id=\"data\" type=\"application/json\">", data, "</script>\n",
                      "<script>\n/* uPlot\n", kChartLibraryLicence, "*/\n", kChartLibrary,
                      "</script>\n<script type=\"module\">\n", kScript,
                      "</script>\n</body>\n</html>\n");
}

}  // namespace vpa::report
