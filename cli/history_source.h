// Where a command gets past usage from.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "base/flags.h"
#include "cli/terminal.h"
#include "history/trace.h"

namespace vpa::cli {

class HistorySource {
 public:
  // The flags write into this object.
  void AddFlags(FlagSet& flags);
  // Fails if the flags do not name exactly one source.
  absl::Status Validate() const;
  absl::StatusOr<history::Trace> Load(Progress& progress) const;

  // Whether `path` is the trace file.
  bool Reads(const std::string& path) const;
  bool quiet() const { return quiet_; }

 private:
  std::string path_;
  std::string ns_;
  bool skip_bad_rows_ = false;
  bool quiet_ = false;
};

// Fails if there are any: the commands that read history take only flags.
absl::Status RefuseArguments(const std::vector<std::string>& arguments);

}  // namespace vpa::cli
