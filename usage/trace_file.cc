#include "usage/trace_file.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "base/text.h"
#include "usage/cell_values.h"
#include "usage/csv.h"
#include "usage/text_input.h"

namespace vpa::usage {
namespace {

// Those from kRequest on are optional.
enum Column {
  kTime,
  kNamespace,
  kWorkload,
  kPod,
  kContainer,
  kUsage,
  kRequest = kUsage + 2,
  kLimit = kRequest + 2,
  kKills = kLimit + 2,
  kThrottled,
  kCache
};
constexpr std::array<std::string_view, kCache + 1> kColumns = {"timestamp",
                                                               "namespace",
                                                               "workload",
                                                               "pod",
                                                               "container",
                                                               "cpu_cores",
                                                               "memory_bytes",
                                                               "cpu_request_cores",
                                                               "memory_request_bytes",
                                                               "cpu_limit_cores",
                                                               "memory_limit_bytes",
                                                               "oom_kills",
                                                               "cpu_throttled_share",
                                                               "memory_cache_bytes"};
constexpr size_t kAbsent = std::string_view::npos;
constexpr size_t kProblemsShown = 10;
constexpr int64_t kMaxUnusableLines = 1'000'000;

// Whether `cell` is that column's name, whatever its letter case and punctuation.
bool Names(std::string_view cell, std::string_view column) {
  for (const char c : cell) {
    if (!absl::ascii_isalnum(c)) continue;
    absl::ConsumePrefix(&column, "_");
    if (!column.starts_with(absl::ascii_tolower(c))) return false;
    column.remove_prefix(1);
  }
  return column.empty();
}

// How tools write that a container has no request, limit or measurement.
bool MeansNone(std::string_view cell) {
  if (cell.empty() || absl::ascii_isdigit(cell[0])) return cell.empty();
  static constexpr std::string_view kWords[] = {"-",         "NA",   "N/A",    "#N/A", "NaN",
                                                "null",      "none", "<none>", "\\N",  "max",
                                                "unlimited", "Inf",  "+Inf"};
  return std::ranges::any_of(
      kWords, [&](std::string_view word) { return absl::EqualsIgnoreCase(cell, word); });
}

absl::Status ParseSignal(int column, std::string_view text, model::Observation& observed) {
  if (column == kKills) {
    ASSIGN_OR_RETURN(const int64_t kills, ParseCount(text));
    observed.oom_kills = static_cast<uint16_t>(std::min<int64_t>(kills, UINT16_MAX));
  } else if (column == kThrottled) {
    ASSIGN_OR_RETURN(const double share, ParseShare(text));
    observed.SetThrottled(share);
  } else {
    ASSIGN_OR_RETURN(const int64_t bytes, ParseReading(model::kMemory, text));
    observed.SetCache(bytes);
  }
  return absl::OkStatus();
}

const std::string* FindOddName(const Trace& trace) {
  const auto odd = [](const std::string& name) {
    return name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-.") != name.npos ||
           !absl::ascii_isalnum(name.front()) || !absl::ascii_isalnum(name.back());
  };
  for (const WorkloadTrace& workload : trace.workloads) {
    if (odd(workload.ns)) return &workload.ns;
    if (odd(workload.name)) return &workload.name;
    for (const ContainerTrace& container : workload.containers) {
      if (odd(container.name)) return &container.name;
    }
  }
  return nullptr;
}

// A spreadsheet counts days from 1900. Read as seconds, the years 2000 to 2099 are ten hours of
// 1970, in which a trace would last some minutes and have samples a second apart at most.
bool HasDayNumbers(const Trace& trace) {
  if (trace.first_ms < 36'526'000 || trace.last_ms >= 73'051'000 ||
      trace.last_ms - trace.first_ms > 1'000'000)
    return false;
  const auto close = [](const Sample& a, const Sample& b) {
    return a.time_ms != b.time_ms && b.time_ms - a.time_ms <= 1000;
  };
  for (const WorkloadTrace& workload : trace.workloads) {
    for (const ContainerTrace& container : workload.containers) {
      if (std::ranges::adjacent_find(container.samples, close) != container.samples.end())
        return true;
    }
  }
  return false;
}

class Reader {
 public:
  explicit Reader(const ReadOptions& options) : options_(options) {}

  absl::StatusOr<Trace> Read(TextInput& input) {
    std::string text;
    for (bool more = true; more;) {
      const absl::StatusOr<bool> read = input.Read(text);
      if (absl::IsDataLoss(read.status()) && separator_ != 0) {
        Note(absl::StrCat("after line ", line_, ": ", read.status().message()));
        break;
      }
      ASSIGN_OR_RETURN(more, read);
      std::string_view rest = text;
      for (size_t end = 0; (end = rest.find('\n')) != rest.npos; rest.remove_prefix(end + 1)) {
        RETURN_IF_ERROR(ReadLine(rest.substr(0, end), /*ended=*/true));
      }
      if (rest.size() > kMaxLineBytes || (!more && !rest.empty())) {
        RETURN_IF_ERROR(ReadLine(rest, /*ended=*/false));
      }
      text.erase(0, text.size() - rest.size());
      if (problem_count_ > kProblemsShown && !options_.skip_bad_rows) break;
      options_.progress(rows_, input.fraction());
    }
    return Finish();
  }

 private:
  // Fails only for what ends the reading.
  absl::Status ReadLine(std::string_view line, bool ended) {
    ++line_;
    if (line.size() > kMaxLineBytes) {
      return absl::InvalidArgumentError(
          absl::StrFormat("line %d is longer than %d bytes; a trace is CSV with a row on each line",
                          line_, kMaxLineBytes));
    }
    absl::ConsumePrefix(&line, "\xEF\xBB\xBF");
    if (!ended) absl::ConsumeSuffix(&line, "\x1A");
    if (separator_ == 0) {
      RETURN_IF_ERROR(TryHeader(line).status());
      return separator_ == 0 && line_ >= kMaxLinesBeforeHeader ? NoHeader() : absl::OkStatus();
    }
    Row row;
    absl::Status status = ParseRow(line, ended, row);
    int64_t first_line = line_;
    // A quoted cell may hold line breaks, but a stray quote must not swallow the good rows after
    // it.
    std::string record;
    if (!open_record_.empty() && (status.ok() || open_record_.size() > kMaxLineBytes / 16)) {
      DropOpenRecord();
    } else if (!open_record_.empty()) {
      line = record = absl::StrCat(std::exchange(open_record_, {}), "\n", line);
      first_line = opened_at_;
      status = ParseRow(line, ended, row);
    }
    if (status.ok()) {
      if (!options_.ns.empty() && row.ns != options_.ns) return absl::OkStatus();
      ++rows_;
      const absl::Status added = builder_.Add(row);
      return added.ok() ? added : WithContext(absl::StrCat("line ", line_), added);
    }
    if (++unusable_lines_ > rows_ + kMaxUnusableLines) {
      return absl::InvalidArgumentError(absl::StrFormat(
          "line %d: over %d lines are empty or bad; check the file", line_, kMaxUnusableLines));
    }
    if (line.find_first_not_of(" \t\",;|") == line.npos || line.starts_with('#') ||
        line.starts_with("```")) {
      return absl::OkStatus();
    }
    if (absl::IsOutOfRange(status)) {
      open_record_ = line;
      opened_at_ = first_line;
      return absl::OkStatus();
    }
    // Files that were joined repeat their headers.
    ASSIGN_OR_RETURN(const bool is_header, TryHeader(line));
    if (!is_header) Note(absl::StrCat("line ", first_line, ": ", status.message()));
    return absl::OkStatus();
  }

  void DropOpenRecord() {
    if (!open_record_.empty()) Note(absl::StrCat("line ", opened_at_, ": a quote is not closed"));
    open_record_.clear();
  }

  absl::StatusOr<bool> TryHeader(std::string_view line) {
    for (const char separator : {',', ';', '\t', '|'}) {
      splitter_.Split(line, separator);
      const std::vector<std::string_view>& cells = splitter_.cells();
      std::array<size_t, kColumns.size()> at = {};
      std::vector<std::string_view> missing;
      std::string_view repeated;
      for (size_t column = 0; column < kColumns.size(); ++column) {
        const auto names = [&](std::string_view cell) { return Names(cell, kColumns[column]); };
        const auto found = std::ranges::find_if(cells, names);
        at[column] = found == cells.end() ? kAbsent : found - cells.begin();
        if (at[column] == kAbsent && column < kRequest) missing.push_back(kColumns[column]);
        if (std::count_if(found, cells.end(), names) > 1) repeated = kColumns[column];
      }
      if (!missing.empty()) {
        if (missing.size() >= fewest_missing_) continue;
        fewest_missing_ = missing.size();
        near_miss_ =
            absl::StrCat("line ", line_, ": the header lacks ", absl::StrJoin(missing, ", "));
        continue;
      }
      if (!repeated.empty()) {
        return absl::InvalidArgumentError(
            absl::StrCat("line ", line_, ": two columns are named ", repeated, "; remove one"));
      }
      separator_ = separator;
      at_ = at;
      width_ = cells.size();
      return true;
    }
    return false;
  }

  absl::Status NoHeader() const {
    return absl::InvalidArgumentError(
        absl::StrCat(line_ == 0 ? "it is empty" : near_miss_,
                     "; a trace starts with these names, in any order: ",
                     absl::StrJoin(kColumns.begin(), kColumns.begin() + kRequest, ",")));
  }

  absl::Status CheckWidth(bool ended) const {
    const std::vector<std::string_view>& cells = splitter_.cells();
    size_t width = cells.size();
    while (width > width_ && cells[width - 1].empty()) --width;
    // Some tools leave off empty cells at the end, but so does a file that was cut.
    const bool has_all = width > *std::max_element(at_.begin(), at_.begin() + kRequest);
    if (width == width_ && (cells.size() == width_ || separator_ != ',' || !Shifted())) {
      return absl::OkStatus();
    }
    if (width < width_ && has_all && ended) return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrFormat("it has %d cells, but the header has %d", cells.size(), width_));
  }

  // Whether extra empty cells may have been pushed out by an unquoted decimal comma.
  bool Shifted() const {
    const std::string_view cpu = splitter_.cells()[at_[kUsage]];
    return std::ranges::all_of(cpu, absl::ascii_isdigit);
  }

  // OutOfRange if the line ends inside quotes.
  absl::Status ParseRow(std::string_view line, bool ended, Row& row) {
    if (!splitter_.Split(line, separator_)) return absl::OutOfRangeError("");
    const std::vector<std::string_view>& cells = splitter_.cells();
    if (cells.size() != width_) RETURN_IF_ERROR(CheckWidth(ended));
    const auto cell = [&](int column) {
      return at_[column] < cells.size() ? cells[at_[column]] : std::string_view();
    };

    const absl::StatusOr<int64_t> time = ParseTimeMs(cell(kTime));
    if (!time.ok()) return WithContext(kColumns[kTime], time.status());
    row.time_ms = *time;
    int column = kNamespace;
    for (std::string_view* name : {&row.ns, &row.workload, &row.pod, &row.container}) {
      *name = UnescapeFormula(cell(column));
      if (name->empty() || name->size() > kMaxNameBytes) {
        return absl::InvalidArgumentError(absl::StrCat(
            kColumns[column], name->empty()
                                  ? " is empty"
                                  : absl::StrCat(" is longer than ", kMaxNameBytes, " bytes")));
      }
      ++column;
    }
    for (Reading* reading : {&row.observed.usage, &row.request, &row.limit}) {
      for (const model::Resource resource : model::kResources) {
        const std::string_view text = cell(column++);
        if (reading == &row.observed.usage ? text.empty() : MeansNone(text)) continue;
        const absl::StatusOr<int64_t> value = ParseReading(resource, text);
        if (!value.ok()) return WithContext(kColumns[column - 1], value.status());
        (*reading)[resource] = *value;
      }
    }
    for (; column < std::ssize(kColumns); ++column) {
      if (MeansNone(cell(column))) continue;
      RETURN_IF_ERROR(
          WithContext(kColumns[column], ParseSignal(column, cell(column), row.observed)));
    }
    if (row.observed.usage == kNoReading && row.observed.oom_kills == 0) {
      return absl::InvalidArgumentError("cpu_cores and memory_bytes are both empty");
    }
    return absl::OkStatus();
  }

  void Note(std::string_view problem) {
    if (++problem_count_ <= kProblemsShown) absl::StrAppend(&problems_, "\n  ", problem);
  }

  absl::StatusOr<Trace> Finish() {
    if (separator_ == 0) return NoHeader();
    DropOpenRecord();
    if (problem_count_ > kProblemsShown) problems_ += "\n  and more";
    if (problem_count_ > 0 && !options_.skip_bad_rows) {
      return absl::InvalidArgumentError(
          absl::StrCat("mend these lines, or pass --skip-bad-rows to use the rest:", problems_));
    }
    if (problem_count_ > 0) {
      options_.warn(absl::StrCat("bad rows left out: ", problem_count_, problems_));
    }
    if (rows_ == 0) {
      return absl::InvalidArgumentError(absl::StrCat(
          "it has no rows", options_.ns.empty() ? "" : " in namespace " + Quoted(options_.ns)));
    }
    Trace trace = std::move(builder_).Finish();
    if (HasDayNumbers(trace)) {
      return absl::InvalidArgumentError(
          "its timestamps look like a spreadsheet's day numbers; format that column as a date and "
          "time, like 2024-05-31 12:00:00, and save it again");
    }
    if (const std::string* odd = FindOddName(trace)) {
      options_.warn(absl::StrCat(Quoted(*odd),
                                 " is not a name that Kubernetes allows; names are "
                                 "compared exactly, so check for a second spelling"));
    }
    if (trace.conflicts > 0) {
      options_.warn(
          absl::StrCat("rows that repeat another's time, pod and container with other "
                       "values: ",
                       trace.conflicts, "; the higher values were used"));
    }
    return trace;
  }

  const ReadOptions& options_;
  CsvSplitter splitter_;
  TraceBuilder builder_;
  int64_t line_ = 0;
  int64_t rows_ = 0;
  int64_t unusable_lines_ = 0;
  std::string open_record_;  // lines that end inside quotes
  int64_t opened_at_ = 0;

  char separator_ = 0;  // until the header is found
  std::array<size_t, kColumns.size()> at_ = {};
  size_t width_ = 0;
  // The line that came closest to being a header.
  std::string near_miss_ = "no header was found";
  size_t fewest_missing_ = kRequest - 1;

  size_t problem_count_ = 0;
  std::string problems_;
};

}  // namespace

absl::StatusOr<Trace> ReadTrace(const std::string& path, const ReadOptions& options) {
  const std::string name = path == "-" ? "standard input" : Printable(path);
  const absl::StatusOr<std::unique_ptr<TextInput>> input = TextInput::Open(path);
  if (!input.ok()) return WithContext(name, input.status());
  absl::StatusOr<Trace> trace = Reader(options).Read(**input);
  if (!trace.ok()) return WithContext(name, trace.status());
  return trace;
}

std::string TraceHeader() { return absl::StrJoin(kColumns, ",") + "\n"; }

void WriteRows(const Trace& trace, absl::FunctionRef<void(std::string_view)> write) {
  std::string line;
  for (const WorkloadTrace& workload : trace.workloads) {
    for (const ContainerTrace& container : workload.containers) {
      std::vector<std::string> names(container.origins.size());
      for (const Sample& sample : container.samples) {
        const Origin& origin = container.OriginOf(sample);
        if (std::string& cells = names[sample.origin]; cells.empty()) {
          for (const std::string* name :
               {&workload.ns, &workload.name, &workload.pods[origin.pod], &container.name}) {
            AppendCell(*name, cells += ',');
          }
        }
        line.clear();
        AppendDecimal(sample.time_ms, 1000, line);
        line += names[sample.origin];
        const auto add = [&](int64_t value, int64_t scale) {
          line += ',';
          if (value >= 0) AppendDecimal(value, scale, line);
        };
        const model::Observation& observed = sample.observed;
        for (const Reading* reading : {&observed.usage, &origin.request, &origin.limit}) {
          for (const model::Resource resource : model::kResources) {
            add((*reading)[resource], kReadingPerUnit[resource]);
          }
        }
        add(observed.oom_kills > 0 ? observed.oom_kills : kMissing, 1);
        add(observed.throttled, model::Observation::kThrottledSteps);
        add(observed.cache_bytes(), 1);
        write(line += '\n');
      }
    }
  }
}

}  // namespace vpa::usage
