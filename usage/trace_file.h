// Traces as CSV files. docs/backtest.md has the format.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "usage/trace.h"

namespace vpa::usage {

inline constexpr size_t kMaxLineBytes = 1 << 16;
inline constexpr size_t kMaxNameBytes = 512;
inline constexpr int64_t kMaxLinesBeforeHeader = 100;

struct ReadOptions {
  // Keep only this namespace, if it is not empty.
  std::string ns;
  // Leave out bad rows, and the end of a cut gzip file, instead of failing.
  bool skip_bad_rows = false;
  // Called now and then. `fraction` is negative for a pipe.
  std::function<void(int64_t rows, double fraction)> progress = [](int64_t, double) {};
  // Told of what was left out or merged.
  std::function<void(std::string_view)> warn = [](std::string_view) {};
};

// Reads a plain or gzipped file, or standard input for "-". The trace has at least one row. An
// error names the file and the first few bad lines.
absl::StatusOr<Trace> ReadTrace(const std::string& path, const ReadOptions& options);

// The first line of a trace file.
std::string TraceHeader();
// Passes `write` the lines that follow it, in pieces.
void WriteRows(const Trace& trace, absl::FunctionRef<void(std::string_view)> write);

}  // namespace vpa::usage
