#include "cli/history_source.h"

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "base/text.h"
#include "history/trace_file.h"

namespace vpa::cli {

void HistorySource::AddFlags(FlagSet& flags) {
  flags.Add("trace", &path_, "A CSV file of usage, plain or gzipped; - is standard input.").type =
      "FILE";
  flags.Add("skip-bad-rows", &skip_bad_rows_,
            "Warn of the trace's bad rows and use the rest, instead of failing.");
  flags.Add("namespace", &ns_, "Only this namespace.").letter = 'n';
  flags.Add("quiet", &quiet_, "Show no progress.").letter = 'q';
}

absl::Status HistorySource::Validate() const {
  if (path_.empty()) return absl::InvalidArgumentError("give the history with --trace FILE");
  return absl::OkStatus();
}

absl::StatusOr<history::Trace> HistorySource::Load(Progress& progress) const {
  return history::ReadTrace(
      path_, {.ns = ns_,
              .skip_bad_rows = skip_bad_rows_,
              .progress =
                  [&](int64_t rows, double fraction) {
                    progress.Update("Reading", fraction, absl::StrCat(rows, " rows"));
                  },
              .warn = [&](std::string_view message) { progress.Warn(message); }});
}

bool HistorySource::Reads(const std::string& path) const {
  std::error_code ignored;
  return std::filesystem::equivalent(path, path_, ignored);
}

absl::Status RefuseArguments(const std::vector<std::string>& arguments) {
  if (arguments.empty()) return absl::OkStatus();
  return absl::InvalidArgumentError(
      absl::StrCat("unexpected argument ", Quoted(arguments[0]), "; see --help for the flags"));
}

}  // namespace vpa::cli
