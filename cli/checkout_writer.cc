#include "cli/checkout_writer.h"

#include <iostream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "gitops/checkout.h"

namespace vpa::cli {

absl::Status WriteCheckout(const std::string& directory, std::span<const plan::Change> changes) {
  const absl::StatusOr<gitops::Report> report = gitops::EditCheckout(directory, changes);
  RETURN_IF_ERROR(WithContext("--write", report.status()));
  // What was left out matters only if it may be why a change has no place.
  if (!report->unplaced.empty()) {
    for (const auto& [path, why] : report->skipped)
      Warn(Printable(absl::StrCat("left out ", path, ": ", why)));
  }
  std::string text;
  for (const auto& [change, reason] : report->unplaced) {
    absl::StrAppend(&text,
                    Printable(absl::StrCat("Not written: ", change->kind, " ", change->ns, "/",
                                           change->name, ": ", reason)),
                    "\n");
    for (const std::string_view line :
         absl::StrSplit(gitops::Snippet(*change), '\n', absl::SkipEmpty())) {
      absl::StrAppend(&text, "    ", Printable(line), "\n");
    }
  }
  for (const std::string& file : report->files)
    absl::StrAppend(&text, "Edited ", Printable(file), "\n");
  absl::StrAppend(&text, "Wrote ", Count(report->written, "change"), " to ",
                  Count(std::ssize(report->files), "file"), " in ", Printable(directory));
  if (report->already_there > 0)
    absl::StrAppend(&text, "; ", report->already_there, " already there");
  if (!report->unplaced.empty())
    absl::StrAppend(&text, "; ", report->unplaced.size(), " to make by hand");
  std::cerr << text << (report->files.empty() ? ".\n" : ". Review the diff, then commit.\n");
  return absl::OkStatus();
}

}  // namespace vpa::cli
