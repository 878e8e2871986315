// Cells of CSV, read and written.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace vpa::usage {

// Splits records into cells, without their quotes and surrounding space.
class CsvSplitter {
 public:
  // Returns false if a quote is not closed. The cells are valid until the next call, and no longer
  // than `line`.
  bool Split(std::string_view line, char separator);
  const std::vector<std::string_view>& cells() const { return cells_; }

 private:
  bool SplitQuoted(std::string_view line, char separator);

  std::vector<std::string_view> cells_;
  std::string unquoted_;
};

// Appends `text` as one cell. What a spreadsheet would run as a formula gets an apostrophe first.
void AppendCell(std::string_view text, std::string& out);
// A cell without that apostrophe.
std::string_view UnescapeFormula(std::string_view cell);

// Appends `value` / `scale` exactly, with no trailing zeros. `scale` is a power of ten, and `value`
// is not negative.
void AppendDecimal(int64_t value, int64_t scale, std::string& out);

}  // namespace vpa::usage
