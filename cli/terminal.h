// Tables, messages and progress for people at a terminal.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "base/flags.h"

namespace vpa::cli {

enum class Style : uint8_t { kPlain, kBold, kDim, kRed, kGreen, kYellow, kCyan };

// `text` made printable, and in that style if standard output is a terminal and NO_COLOR is unset.
std::string Paint(Style style, std::string_view text);

struct Cell {
  std::string text;
  Style style = Style::kPlain;
};

// Painted cells in columns. `alignment` has an 'l' or an 'r' for each; the rest go to the right.
std::string FormatTable(const std::vector<std::vector<Cell>>& rows, std::string_view alignment);
// Aligned columns, the first `text_columns` to the left and the rest to the right. Cells are made
// printable.
std::string FormatTable(const std::vector<std::vector<std::string>>& rows, size_t text_columns);

// Writes to standard output, and fails if that does not take it all.
absl::Status Print(std::string_view text);

// Prints "snug: warning: <message>" to standard error.
void Warn(std::string_view message);

// Adds -o, --output, which takes one of `formats`. The first is the default.
void AddOutputFlag(FlagSet& flags, std::string* format, std::vector<std::string> formats);

// Tells standard error how long work is going: on a terminal in one line that is redrawn and in the
// end erased, and elsewhere in a line for each stage and then one every few seconds.
class Progress {
 public:
  explicit Progress(bool quiet);
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress() { Clear(); }

  // Cheap to call often. A negative `fraction` is not shown.
  void Update(std::string_view stage, double fraction, std::string_view detail = "");
  // Shown even if quiet.
  void Warn(std::string_view message);
  // Call it before writing anything else to the terminal.
  void Clear();

 private:
  bool quiet_;
  bool terminal_;
  bool drawn_ = false;
  std::string stage_;
  std::chrono::steady_clock::time_point shown_at_;
};

}  // namespace vpa::cli
