// --hpa: HPA manifests for the workloads of a stored history.
#pragma once

#include <string>

#include "absl/status/status.h"
#include "base/flags.h"
#include "hpa/object.h"
#include "usage/trace.h"

namespace vpa::cli {

class HpaFile {
 public:
  // The flag writes into this object.
  void AddFlag(FlagSet& flags);
  absl::Status Load();

  // Gives each workload the HPA that targets it, in place of any that it has.
  void ApplyTo(usage::Trace& trace);
  // Call at the end. A misspelt target would otherwise go unnoticed.
  void WarnIfUnused() const;

 private:
  std::string path_;
  hpa::ByTarget hpas_;  // a manifest may leave out the namespace
  bool used_ = false;
};

}  // namespace vpa::cli
