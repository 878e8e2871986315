// Where a command gets past usage from: a trace file, or Prometheus.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "base/flags.h"
#include "cli/prometheus_flags.h"
#include "cli/terminal.h"
#include "usage/trace.h"

namespace vpa::cli {

class UsageSource {
 public:
  // The flags write into this object.
  void AddFlags(FlagSet& flags);
  // Fails unless the flags name exactly one source and there are no other `arguments`.
  absl::Status Validate(const std::vector<std::string>& arguments) const;

  // Fails if a flag is given that is for the other source.
  absl::Status RefuseUnused(const FlagSet& flags) const;

  // Has Load look for the workloads' HPAs in Prometheus.
  void WantHpas() { with_hpas_ = true; }
  // Passes `batch` whole workloads, in order: all of a file's at once, and Prometheus's a few at a
  // time. Clears `progress` at the end. Check the result with IsUsable.
  absl::Status Load(Progress& progress, const std::function<void(usage::Trace)>& batch) const;
  // Whether what Load gave is worth showing: it is all there is, or lacks only some namespaces.
  bool IsUsable(const absl::Status& loaded) const {
    return loaded.ok() || (!is_file() && absl::IsDataLoss(loaded));
  }

  // Up to when Prometheus is read. A file tells only by its last row.
  absl::Time end() const { return is_file() ? absl::InfinitePast() : end_.value_or(absl::Now()); }
  bool is_file() const { return !path_.empty(); }
  // Whether `path` is the trace file.
  bool Reads(const std::string& path) const;
  bool quiet() const { return quiet_; }

 private:
  std::string path_;
  std::string ns_;
  bool skip_bad_rows_ = false;
  bool quiet_ = false;
  bool with_hpas_ = false;
  PrometheusFlags prometheus_;
  std::optional<absl::Time> end_;
};

}  // namespace vpa::cli
