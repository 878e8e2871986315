#include "cli/commands.h"

#include <memory>

#include "absl/strings/str_format.h"
#include "base/output_file.h"
#include "base/status.h"
#include "base/text.h"
#include "cli/terminal.h"
#include "cli/usage_source.h"
#include "usage/trace_file.h"

namespace vpa::cli {
namespace {

struct Arguments {
  UsageSource source;
  std::string path;
};

absl::Status Export(const Arguments& arguments) {
  ASSIGN_OR_RETURN(const std::unique_ptr<OutputFile> file, OutputFile::Create(arguments.path));
  Progress progress(arguments.source.quiet());
  int64_t rows = 0;
  size_t workloads = 0;
  const absl::Status loaded = arguments.source.Load(progress, [&](const usage::Trace& trace) {
    if (rows == 0) file->Write(usage::TraceHeader());
    usage::WriteRows(trace, [&](std::string_view text) { file->Write(text); });
    rows += trace.rows;
    workloads += trace.workloads.size();
  });
  // A file would outlive the warning that it lacks some namespaces.
  RETURN_IF_ERROR(loaded);
  RETURN_IF_ERROR(file->Commit());
  if (!arguments.source.quiet()) {
    absl::FPrintF(stderr, "Wrote %s (workloads: %d, rows: %d)\n", Printable(arguments.path),
                  workloads, rows);
  }
  return absl::OkStatus();
}

Action Define(FlagSet& flags) {
  auto arguments = std::make_shared<Arguments>();
  FlagSet::Flag& output =
      flags.Add("output", &arguments->path,
                "The file to write, gzipped if it ends in .gz; - is standard output.");
  output.letter = 'o';
  output.type = "FILE";
  arguments->source.AddFlags(flags);
  return [arguments](const std::vector<std::string>& extra) {
    absl::Status status = arguments->source.Validate(extra);
    if (arguments->path.empty() || arguments->source.Reads(arguments->path)) {
      status.Update(absl::InvalidArgumentError("name a new file to write with -o FILE"));
    }
    return status.ok() ? ExitCode(Export(*arguments)) : Fail(status.message(), kExitUsage);
  };
}

}  // namespace

Command ExportCommand() {
  return {.name = "export",
          .usage = "--prometheus-address URL -o FILE [-n NAMESPACE] [flags]",
          .summary = "Write the usage history in Prometheus as a trace file.",
          .define = Define};
}

}  // namespace vpa::cli
