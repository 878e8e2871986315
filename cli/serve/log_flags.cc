#include "cli/serve/log_flags.h"

#include "absl/log/globals.h"
#include "absl/log/initialize.h"
#include "absl/log/log.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "cli/command.h"

namespace vpa::cli {
namespace {

constexpr std::string_view kInertGroup = "Accepted for upstream's sake, with no effect";

absl::StatusOr<int> ParseSeverity(std::string_view text) {
  int level = 0;
  for (const std::string_view name : {"INFO", "WARNING", "ERROR", "FATAL"}) {
    if (absl::EqualsIgnoreCase(text, name) || text == absl::StrCat(level)) return level;
    ++level;
  }
  return absl::InvalidArgumentError("expected INFO, WARNING, ERROR or FATAL");
}

}  // namespace

void LogFlags::Add(FlagSet& flags) {
  flags.Group("Logging, always to standard error");
  flags.Add("v", &verbosity_, "2 logs OOM kills and bad targets; 5 logs each write.").letter = 'v';
  flags.Add({.name = "vmodule",
             .type = "FILE=N,...",
             .help = "Verbosity by source file.",
             .set = [this](std::string_view text) {
               modules_.clear();
               for (const std::string_view item : absl::StrSplit(text, ',', absl::SkipEmpty())) {
                 const std::pair<std::string, std::string> parts =
                     absl::StrSplit(item, absl::MaxSplits('=', 1));
                 int& level = modules_.emplace_back(parts.first, 0).second;
                 if (parts.first.empty() || !absl::SimpleAtoi(parts.second, &level)) {
                   return absl::InvalidArgumentError("expected a list like feed=5,kill_*=2");
                 }
               }
               return absl::OkStatus();
             }});
  flags.Add({.name = "stderrthreshold",
             .type = "SEVERITY",
             .help = "The least severity logged, if either of the next two flags is false.",
             .default_text = "INFO",
             .set = ParseInto(&threshold_, ParseSeverity)});
  flags.Add("legacy-stderr-threshold-behavior", &ignore_threshold_, "");
  flags.Add("logtostderr", &to_stderr_, "");
  flags.Add("skip-headers", &skip_headers_, "Leave out each line's severity, time and source.");
}

void LogFlags::Apply() const {
  absl::InitializeLog();
  absl::SetStderrThreshold(
      static_cast<absl::LogSeverityAtLeast>(to_stderr_ && ignore_threshold_ ? 0 : threshold_));
  absl::SetGlobalVLogLevel(verbosity_);
  for (const auto& [pattern, level] : modules_) absl::SetVLogLevel(pattern, level);
  absl::EnableLogPrefix(!skip_headers_);
}

void AddInertFlags(FlagSet& flags) {
  flags.Group(std::string(kInertGroup));
  const auto add = [&](const char* name, const char* type, auto parse) {
    flags.Add({.name = name, .type = type, .set = [parse](std::string_view text) {
                 return parse(text).status();
               }});
  };
  for (const char* name :
       {"profiling", "alsologtostderr", "add-dir-header", "skip-log-headers", "one-output"}) {
    add(name, "", ParseBool);
  }
  for (const char* name : {"min-checkpoints", "log-file-max-size"}) add(name, "INT", ParseInteger);
  for (const char* name : {"log-dir", "log-file", "log-backtrace-at"}) {
    add(name, "STRING", [](std::string_view) { return absl::StatusOr<bool>(true); });
  }
  add("alsologtostderrthreshold", "SEVERITY", ParseSeverity);
}

void LogInertFlags(const FlagSet& flags) {
  for (const FlagSet::Flag& flag : flags.flags()) {
    LOG_IF(WARNING, flag.given && flag.group == kInertGroup)
        << "--" << flag.name << " has no effect in Snug, and can be removed";
  }
}

}  // namespace vpa::cli
