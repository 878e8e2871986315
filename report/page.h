// One self-contained HTML page, described as values. To add to a report, append a Section: it needs
// no script of its own. Every string is shown as text.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

namespace vpa::report {

// How a number is shown. A share and a change are fractions; a change that falls is good news.
enum class Unit : uint8_t { kText, kCount, kNumber, kCores, kBytes, kShare, kChange, kMoney };
enum class Colour : uint8_t { kUsage, kToday, kClassic, kAdaptive, kLive, kGood, kBad };
enum class Tone : uint8_t { kPlain, kGood, kBad };

std::string_view NameOf(Unit unit);
std::string_view NameOf(Colour colour);

// Shown as a dash, and sorted last.
inline constexpr double kUnknown = std::numeric_limits<double>::quiet_NaN();
using Value = std::variant<double, std::string>;

// A headline number.
struct Figure {
  std::string label;
  Unit unit = Unit::kText;
  Value value;
  std::string caption;
  Tone tone = Tone::kPlain;
};

struct Labelled {
  std::string label;
  double value = 0;
  Colour colour = Colour::kUsage;
};

// Bars on one scale.
struct Comparison {
  std::string title;
  Unit unit = Unit::kCount;
  std::vector<Labelled> bars;
};

struct Chart {
  std::string title;
  std::string drawing;  // from chart.h; empty for none
  std::vector<std::string> notes;
};

struct Panel {
  std::string title;
  std::string text;
  std::vector<Chart> charts;
};

// What a click on a row opens. With no title, the row does not open.
struct Detail {
  std::string title;
  std::string subtitle;
  std::vector<Panel> panels;
};

struct Column {
  std::string title;
  Unit unit = Unit::kText;
  std::string group;  // a heading over neighbours that share it
  std::string help;
  std::vector<std::string> alarms;  // how the texts that are bad news begin
};

struct Row {
  std::vector<Value> cells;  // one for each column
  Detail detail;
};

// Sortable, and searchable by its text cells. With no columns it is left out.
struct Table {
  std::string row_name;  // plural: "workloads"
  std::vector<Column> columns;
  std::vector<Row> rows;
  std::optional<size_t> sort_by;  // the column to start with; numbers fall, and text rises
};

struct Section {
  std::string title;
  std::string text;
  std::vector<Figure> figures;
  std::vector<Comparison> comparisons;
  Table table;
};

struct Page {
  std::string title;
  std::string subtitle;
  std::vector<std::string> notes;  // caveats, shown at the top
  std::string currency = "$";
  std::vector<Section> sections;
};

// The page loads nothing from anywhere.
std::string RenderHtml(const Page& page);

}  // namespace vpa::report
