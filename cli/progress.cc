#include "cli/progress.h"

#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/text.h"
#include "cli/terminal.h"

namespace vpa::cli {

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
