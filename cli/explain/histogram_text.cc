#include "cli/explain/histogram_text.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "overview/wording.h"

namespace vpa::cli {
namespace {

constexpr std::string_view kEighths[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
// Marks stretch the axis to at most this many times the highest usage.
constexpr model::Amount kMaxStretch = 3;

// Spreads each bucket's share evenly over the columns that it covers.
std::vector<double> Resample(std::span<const explain::Bucket> buckets, double step, int width) {
  std::vector<double> columns(width);
  for (const explain::Bucket& bucket : buckets) {
    const double to = static_cast<double>(bucket.end) / step;
    const double from = std::min(static_cast<double>(bucket.start) / step, to - 1e-6);
    for (int i = 0; i < width; ++i) {
      const double overlap = std::min<double>(to, i + 1) - std::max<double>(from, i);
      if (overlap > 1e-9) columns[i] += bucket.share * overlap / (to - from);
    }
  }
  return columns;
}

}  // namespace

std::vector<std::string> DrawHistogram(model::Resource resource,
                                       std::span<const explain::Bucket> buckets,
                                       std::vector<HistogramMark> marks, int width, int height) {
  const model::Amount highest = std::clamp<model::Amount>(buckets.back().end, 1, model::kMaxAmount);
  model::Amount end = highest;
  for (const HistogramMark& mark : marks) {
    if (mark.amount <= kMaxStretch * highest) end = std::max(end, mark.amount);
  }
  const double step = static_cast<double>(end) / width;
  const std::vector<double> columns = Resample(buckets, step, width);
  const double tallest = std::max(std::ranges::max(columns), 1e-12);

  std::vector<std::string> lines;
  for (int row = height - 1; row >= 0; --row) {
    std::string& line = lines.emplace_back(" ");
    for (const double share : columns) {
      // Up, so that a rare peak stays in the picture.
      const double eighths = std::ceil(share / tallest * height * 8 - 1e-6) - row * 8;
      line += kEighths[static_cast<int>(std::clamp(eighths, 0.0, 8.0))];
    }
    absl::StripTrailingAsciiWhitespace(&line);
  }

  const auto column_of = [&](const HistogramMark& mark) {
    const double position = std::ceil(static_cast<double>(mark.amount) / step) - 1;
    return static_cast<int>(std::clamp<double>(position, 0, width - 1));
  };
  std::vector<std::string_view> axis(width, "─");
  for (const HistogramMark& mark : marks) {
    if (mark.amount <= end) axis[column_of(mark)] = "┬";
  }
  lines.push_back(absl::StrCat("0", absl::StrJoin(axis, ""), " ", overview::Show(resource, end)));

  // From the right, so that no label crosses the stem of a mark that is yet to come.
  std::ranges::stable_sort(marks, std::greater(), &HistogramMark::amount);
  for (auto mark = marks.begin(); mark != marks.end(); ++mark) {
    const int column = mark->amount <= end ? column_of(*mark) : width;
    std::vector<std::string_view> stems(column, " ");
    for (auto later = mark + 1; later != marks.end(); ++later) {
      if (later->amount <= end && column_of(*later) < column) stems[column_of(*later)] = "│";
    }
    lines.push_back(absl::StrCat(" ", absl::StrJoin(stems, ""), mark->amount <= end ? "└ " : "→ ",
                                 mark->label, " ", overview::Show(resource, mark->amount)));
  }
  return lines;
}

}  // namespace vpa::cli
