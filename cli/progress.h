// Progress of a long command.
#pragma once

#include <chrono>
#include <string>
#include <string_view>

namespace vpa::cli {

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
