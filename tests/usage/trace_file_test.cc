#include "usage/trace_file.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "base/output_file.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/usage/scratch_file.h"

namespace vpa::usage {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;

const std::string kHeader =
    "timestamp,namespace,workload,pod,container,cpu_cores,memory_bytes,cpu_request_cores,"
    "memory_request_bytes\n";
const std::string kRows =
    "60,shop,db,db-0,main,2,1073741824,,\n"
    "60,shop,web,web-a,app,0.25,1000,0.5,2048\n"
    "60,shop,web,web-b,app,0.000086,3000,0.5,2048\n"
    "120,shop,web,web-a,app,0.5,2000,1,2048\n";

// The rows as they are written back, or the error. Those with no limits or signals are cut short.
std::string Read(std::string_view bytes, const ReadOptions& options = {}) {
  const absl::StatusOr<Trace> trace = ReadTrace(WriteScratch("trace", bytes), options);
  if (!trace.ok()) return std::string(trace.status().message());
  std::string rows;
  WriteRows(*trace, [&](std::string_view text) { rows += text; });
  return absl::StrReplaceAll(rows, {{",,,,,\n", "\n"}});
}

std::string Gzip(std::string_view text) {
  auto file = OutputFile::Create(ScratchPath("packed.gz"));
  (*file)->Write(text);
  EXPECT_TRUE((*file)->Commit().ok());
  return Contents(ScratchPath("packed.gz"));
}

std::string Utf16(std::u16string_view text, bool big_endian = false) {
  std::string bytes;
  for (const char16_t unit : u"\uFEFF" + std::u16string(text)) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

std::u16string Widen(std::string_view ascii) { return {ascii.begin(), ascii.end()}; }

TEST(ReadTraceTest, ReadsLimitsAndSignals) {
  EXPECT_EQ(Read("timestamp,namespace,workload,pod,container,cpu_cores,memory_bytes,"
                 "memory_cache_bytes,OOM Kills,cpu_throttled_share,memory_limit_bytes,"
                 "cpu_limit_cores\n60,shop,web,web-a,app,1,4096,2Ki,3,25%,8Ki,1500m\n"),
            "60,shop,web,web-a,app,1,4096,,,1.5,8192,3,0.25,2048\n");
}

TEST(ReadTraceTest, ReadsFilesAsPeopleSaveThem) {
  const std::string clean = kHeader + kRows;
  const std::pair<std::string_view, std::string> kCases[] = {
      {"clean", clean},
      {"no last line end", clean.substr(0, clean.size() - 1)},
      {"BOM and CRLF", "\xEF\xBB\xBF" + absl::StrReplaceAll(clean, {{"\n", "\r\n"}})},
      {"CR", absl::StrReplaceAll(clean, {{"\n", "\r"}})},
      {"semicolons", "sep=;\n" + absl::StrReplaceAll(clean, {{",", ";"}, {".", ","}})},
      {"UTF-16 with tabs", Utf16(Widen(absl::StrReplaceAll(clean, {{",", "\t"}})))},
      {"gzipped big-endian UTF-16", Gzip(Utf16(Widen(clean), /*big_endian=*/true))},
      {"spaces and quotes", absl::StrReplaceAll(clean, {{",shop,", " , \"shop\" , "}})},
      {"title and empty rows", "Usage, \"May\n\n" + kHeader + ",,,,,,,,\n" + kRows + "\n# end\n"},
      {"joined with itself", clean + clean},
      {"gzip", Gzip(clean)},
      {"gzip in two members", Gzip(clean.substr(0, 130)) + Gzip(clean.substr(130))},
      {"any order",
       "Memory Bytes,note,POD,cpuCores,container,workload,namespace,timestamp,"
       "memory_request_bytes,cpu_request_cores\n"
       "2k,\"a,\r\n\n\"\"b\",web-a,500m,app,web,shop,1970-01-01T00:02:00Z,2Ki,1\n"
       "3000,,web-b,86u,app,web,shop,60,2048,500m\n"
       "1Gi,,db-0,2,main,db,shop,60,NA\n"
       "1000,,web-a,.25,app,web,shop,60,2048,0.5\n"},
  };
  for (const auto& [name, bytes] : kCases) EXPECT_EQ(Read(bytes), kRows) << name;
}

TEST(ReadTraceTest, DecodesASurrogatePairThatSpansTwoReads) {
  // With the byte order mark, the pair's first half ends the first 256 KiB.
  std::u16string text = Widen(kHeader);
  const std::u16string start = u"60,a,b,c,\u00E9";
  text.resize((1 << 17) - 2 - start.size(), u'\n');
  text += start + u"\U0001F600,1,1,,\n";
  for (const bool big_endian : {false, true}) {
    EXPECT_EQ(Read(Utf16(text, big_endian)), "60,a,b,c,\xC3\xA9\xF0\x9F\x98\x80,1,1,,\n");
  }
}

TEST(ReadTraceTest, KeepsNamesApartThatDifferInALatin1Byte) {
  for (const char* mark : {"", "\xEF\xBB\xBF"}) {
    EXPECT_EQ(Read(mark + kHeader + "60,a,b,c,\xE8,1,1,,\n60,a,b,c,\xE9,2,2,,\n"),
              "60,a,b,c,\\xe8,1,1,,\n60,a,b,c,\\xe9,2,2,,\n");
  }
}

TEST(ReadTraceTest, AStrayNulSpoilsOnlyItsRow) {
  EXPECT_EQ(Read(kHeader + '\0' + "\n" + kRows, {.skip_bad_rows = true}), kRows);
}

TEST(ReadTraceTest, SecondsFromTheStartAreNoDayNumbers) {
  const std::string rows = "46377,a,b,c,d,1,1,,\n46437,a,b,c,d,1,1,,\n";
  EXPECT_EQ(Read(kHeader + rows), rows);
}

TEST(ReadTraceTest, ReadsALargeFileInOrder) {
  std::string rows;
  for (int i = 0; i < 40'000; ++i) absl::StrAppend(&rows, i, ",shop,web,web-a,app,1,", i, ",,\n");
  EXPECT_TRUE(Read(absl::StrReplaceAll(kHeader + rows, {{"\n", "\r\n"}})) == rows);
  EXPECT_THAT(Read(absl::StrReplaceAll(kHeader + rows + "x", {{"\n", "\r\n"}})),
              HasSubstr("line 40002:"));
}

TEST(ReadTraceTest, NamesTheCause) {
  const std::pair<std::string, std::string_view> kCases[] = {
      {"", "it is empty"},
      {kHeader, "it has no rows"},
      {kRows, "no header was found"},
      {"timestamp,namespace,workload,container,cpu_cores\n", "lacks pod, memory_bytes"},
      {"pod," + kHeader, "two columns are named pod"},
      {"PK\x03\x04", "save it as CSV"},
      {Gzip(Gzip(kHeader + kRows)), "it is not plain or gzipped text; unpack it"},
      {kHeader + "\r\n60,a,b,c,d,lots,1,,\n", "line 3: cpu_cores: \"lots\""},
      {kHeader + "60,a,,c,d,1,1,,\n", "line 2: workload is empty"},
      {kHeader + "60,a,b,c,d,,,,\n", "line 2: cpu_cores and memory_bytes are both empty"},
      {kHeader + "60,a,b,c,d,0,5,1000,,\n", "line 2: it has 10 cells, but the header has 9"},
      {kHeader + "46377.64,a,b,c,d,1,1,,\n46377.65,a,b,c,d,1,1,,\n", "spreadsheet's day numbers"},
      {kHeader + "60,a,b,c,d,1,10", "line 2: it has 7 cells"},
      {kHeader + "60,\"a,b,c,d,1,1,,\n" + kRows, "line 2: a quote is not closed"},
      {kHeader + "60,a,b," + std::string(513, 'p') + ",d,1,1,,\n", "pod is longer than 512"},
      {kHeader + std::string(1 << 20, 'x'), "line 2 is longer than 65536 bytes"},
      {kHeader + std::string(1'000'001, '\n'), "lines are empty or bad"},
  };
  for (const auto& [bytes, message] : kCases) EXPECT_THAT(Read(bytes), HasSubstr(message));
  EXPECT_THAT(ReadTrace(ScratchPath("absent"), {}).status().message(), HasSubstr("No such file"));
}

TEST(ReadTraceTest, SkipsBadRowsOnlyWhenAsked) {
  const std::string bytes = kHeader + "soon,a,b,c,d,1,1,,\n" + kRows + "60,a,b,c,d,1,-1,,\n";
  const auto names_both = AllOf(HasSubstr("line 2: timestamp"), HasSubstr("line 7: memory_bytes"));
  EXPECT_THAT(Read(bytes), AllOf(names_both, HasSubstr("--skip-bad-rows")));
  std::string warning;
  EXPECT_EQ(Read(bytes, {.skip_bad_rows = true, .warn = [&](auto text) { warning = text; }}),
            kRows);
  EXPECT_THAT(warning, names_both);
}

TEST(ReadTraceTest, NeverUsesHalfARowOfCutGzip) {
  const std::string second = Gzip("1000,,\n");
  const std::string cut = Gzip(kHeader + kRows + "60,a,b,c,d,1,5") + second.substr(0, 11);
  EXPECT_THAT(Read(cut), HasSubstr("after line 5: the gzip data is cut short"));
  EXPECT_EQ(Read(cut, {.skip_bad_rows = true}), kRows);
  const std::string whole = Gzip(kHeader + kRows);
  for (size_t size = 2; size < whole.size(); ++size) {
    EXPECT_THAT(Read(whole.substr(0, size)), testing::Not(testing::StartsWith("60,"))) << size;
  }
}

TEST(ReadTraceTest, KeepsTheHigherOfConflictingRows) {
  std::string warning;
  EXPECT_EQ(Read(kHeader + "60,a,b,c,d,1,9,,\n60,a,b,c,d,2,3,,\n",
                 {.warn = [&](auto text) { warning = text; }}),
            "60,a,b,c,d,2,9,,\n");
  EXPECT_THAT(warning, HasSubstr("other values: 1"));
}

TEST(ReadTraceTest, WarnsOfANameThatLooksMistyped) {
  std::string warning;
  Read(kHeader + kRows + "180,Shop,web,web-a,app,1,9,,\n",
       {.warn = [&](auto text) { warning = text; }});
  EXPECT_THAT(warning, HasSubstr("\"Shop\" is not a name that Kubernetes allows"));
}

TEST(ReadTraceTest, KeepsOneNamespace) {
  EXPECT_EQ(Read(kHeader + "60,a,b,c,d,1,9,,\n" + kRows, {.ns = "shop"}), kRows);
  EXPECT_THAT(Read(kHeader + kRows, {.ns = "shoe"}), HasSubstr("no rows in namespace \"shoe\""));
}

TEST(WriteRowsTest, NamesStayText) {
  const std::string guarded = "60,'=1+1,\"a,\"\"b\",'@c,\\x1b[2J,1,9,,\n";
  EXPECT_EQ(Read(kHeader + "60,=1+1,\"a,\"\"b\",@c,\x1b[2J,1,9,,\n"), guarded);
  EXPECT_EQ(Read(kHeader + guarded), guarded);
}

TEST(OutputFileTest, ReplacesOnlyOnCommit) {
  const std::string path = WriteScratch("out", "old");
  (*OutputFile::Create(path))->Write("abandoned");
  auto file = OutputFile::Create(path);
  (*file)->Write(std::string(1 << 20, 'n'));
  EXPECT_EQ(Contents(path), "old");
  EXPECT_TRUE((*file)->Commit().ok());
  EXPECT_EQ(Contents(path), std::string(1 << 20, 'n'));
  EXPECT_THAT(OutputFile::Create(path + "-dir/out").status().message(), HasSubstr("No such file"));
}

}  // namespace
}  // namespace vpa::usage
