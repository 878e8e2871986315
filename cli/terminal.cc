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

// Whether that file descriptor is a terminal that can show colours and redraw a line.
bool TakesEscapes(int descriptor) {
  const char* terminal = std::getenv("TERM");
  return isatty(descriptor) != 0 && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

bool WantsColour() {
  const char* refusal = std::getenv("NO_COLOR");
  return (refusal == nullptr || *refusal == 0) && TakesEscapes(STDOUT_FILENO);
}

}  // namespace

std::string Paint(Style style, std::string_view text) {
  static const bool kColour = WantsColour();
  constexpr int kCodes[] = {0, 1, 2, 31, 32, 33, 36};
  if (!kColour || style == Style::kPlain || text.empty()) return Printable(text);
  return absl::StrCat("\033[", kCodes[static_cast<int>(style)], "m", Printable(text), "\033[0m");
}

std::string FormatTable(const std::vector<std::vector<Cell>>& rows, std::string_view alignment) {
  std::vector<size_t> widths;
  for (const std::vector<Cell>& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], Width(Printable(row[i].text)));
    }
  }
  std::string out;
  for (const std::vector<Cell>& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string cell = Paint(row[i].style, row[i].text);
      const std::string padding(widths[i] - Width(Printable(row[i].text)), ' ');
      const bool left = i < alignment.size() && alignment[i] == 'l';
      absl::StrAppend(&line, left ? cell + padding : padding + cell, "  ");
    }
    absl::StrAppend(&out, absl::StripTrailingAsciiWhitespace(line), "\n");
  }
  return out;
}

std::string FormatTable(const std::vector<std::vector<std::string>>& rows, size_t text_columns) {
  std::vector<std::vector<Cell>> cells;
  for (const std::vector<std::string>& row : rows) {
    cells.emplace_back();
    for (const std::string& text : row) cells.back().push_back({text});
  }
  return FormatTable(cells, std::string(text_columns, 'l'));
}

absl::Status Print(std::string_view text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) == text.size() && std::fflush(stdout) == 0) {
    return absl::OkStatus();
  }
  return absl::ErrnoToStatus(errno, "cannot write to standard output");
}

void Warn(std::string_view message) { absl::FPrintF(stderr, "snug: warning: %s\n", message); }

void AddOutputFlag(FlagSet& flags, std::string* format, std::vector<std::string> formats) {
  *format = formats.front();
  const std::string choices = absl::StrJoin(formats, ", ");
  flags.Add({.name = "output",
             .type = "FORMAT",
             .help = absl::StrCat("One of ", choices, "."),
             .default_text = *format,
             .set =
                 [format, choices, formats](std::string_view text) {
                   *format = absl::AsciiStrToLower(text);
                   return std::ranges::count(formats, *format) > 0
                              ? absl::OkStatus()
                              : absl::InvalidArgumentError("expected one of " + choices);
                 },
             .letter = 'o',
             .choices = std::move(formats)});
}

Progress::Progress(bool quiet) : quiet_(quiet), terminal_(TakesEscapes(STDERR_FILENO)) {}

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
  cli::Warn(message);
}

void Progress::Clear() {
  if (std::exchange(drawn_, false)) absl::FPrintF(stderr, "\r\033[K");
}

}  // namespace vpa::cli
