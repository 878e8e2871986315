#include "cli/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "base/text.h"

namespace vpa::cli {
namespace {

size_t Width(std::string_view text) {
  return std::ranges::count_if(text, [](char c) { return (c & 0xC0) != 0x80; });
}

std::string ThreeDigits(double value, std::string_view unit) {
  return absl::StrFormat("%.*f%s", value < 10 ? 2 : (value < 100 ? 1 : 0), value, unit);
}

bool CanRedraw() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

}  // namespace

std::string FormatTable(const std::vector<std::vector<std::string>>& rows, size_t text_columns) {
  std::vector<size_t> widths;
  for (const std::vector<std::string>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], Width(Printable(row[i])));
    }
  }
  std::string out;
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = Printable(row[i]);
      const std::string padding(widths[i] - Width(cell), ' ');
      absl::StrAppend(&line, i < text_columns ? cell + padding : padding + cell, "  ");
    }
    absl::StrAppend(&out, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return out;
}

std::string FormatUnits(model::Resource resource, double units) {
  if (resource == model::kCpu) {
    return units < 1 ? absl::StrFormat("%.0fm", units * 1000) : ThreeDigits(units, "");
  }
  if (units < 1024) return absl::StrFormat("%.0f", units);
  constexpr std::string_view kUnits[] = {"Ki", "Mi", "Gi", "Ti", "Pi"};
  size_t unit = 0;
  for (units /= 1024; units >= 1024 && unit + 1 < std::size(kUnits); units /= 1024) ++unit;
  return ThreeDigits(units, kUnits[unit]);
}

absl::Status Print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return absl::OkStatus();
  }
  return absl::ErrnoToStatus(errno, "cannot write to standard output");
}

void AddOutputFlag(FlagSet& flags, std::string* format, std::vector<std::string> formats) {
  *format = formats.front();
  const std::string choices = absl::StrJoin(formats, ", ");
  flags.Add({.name = "output",
             .type = "FORMAT",
             .help = absl::StrCat("One of ", choices, "."),
             .default_text = *format,
             .set =
                 [format, choices, formats = std::move(formats)](std::string_view text) {
                   *format = absl::AsciiStrToLower(text);
                   return std::ranges::count(formats, *format) > 0
                              ? absl::OkStatus()
                              : absl::InvalidArgumentError("expected one of " + choices);
                 },
             .letter = 'o'});
}

Progress::Progress(bool quiet) : quiet_(quiet), terminal_(CanRedraw()) {}

void Progress::Update(std::string_view stage, double fraction, std::string_view detail) {
  using std::chrono_literals::operator""ms;
  const auto now = std::chrono::steady_clock::now();
  if (quiet_ || (stage == stage_ && now - shown_at_ < (terminal_ ? 100ms : 5000ms))) return;
  stage_ = stage;
  shown_at_ = now;
  std::string line = stage_;
  if (fraction >= 0) absl::StrAppendFormat(&line, ": %.0f%%", std::min(fraction, 1.0) * 100);
  if (!detail.empty()) absl::StrAppend(&line, " (", detail, ")");
  absl::FPrintF(stderr, "%s%s%s", terminal_ ? "\r\033[K" : "", Printable(line),
                terminal_ ? "" : "\n");
  drawn_ = terminal_;
}

void Progress::Warn(std::string_view message) {
  Clear();
  absl::FPrintF(stderr, "snug: warning: %s\n", message);
}

void Progress::Clear() {
  if (std::exchange(drawn_, false)) absl::FPrintF(stderr, "\r\033[K");
}

}  // namespace vpa::cli
