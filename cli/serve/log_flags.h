// Upstream's logging flags, applied to Abseil's log, which has the same line format.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "base/flags.h"

namespace vpa::cli {

class LogFlags {
 public:
  void Add(FlagSet& flags);
  // Starts logging. Call it once.
  void Apply() const;

 private:
  int verbosity_ = 4;
  std::vector<std::pair<std::string, int>> modules_;
  int threshold_ = 0;
  bool to_stderr_ = true;
  bool ignore_threshold_ = true;
  bool skip_headers_ = false;
};

// Flags of upstream's that mean nothing here, and are accepted so that its pod spec runs.
void AddInertFlags(FlagSet& flags);
// Says once which of them were given.
void LogInertFlags(const FlagSet& flags);

}  // namespace vpa::cli
