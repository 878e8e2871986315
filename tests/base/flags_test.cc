#include "base/flags.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "base/duration.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace vpa {
namespace {

// "<dry-run> <name> <v> [<arguments>]", or the error.
std::string Parse(std::string_view line) {
  bool dry_run = false;
  std::string name = "-";
  int level = 0;
  double token = 0;
  FlagSet flags;
  flags.Add("dry-run", &dry_run, "");
  flags.Add("name", &name, "");
  flags.Add("v", &level, "").letter = 'v';
  flags.Add("token", &token, "").secret = true;
  const std::vector<std::string> args = absl::StrSplit(line, ' ');
  const auto rest = flags.Parse(args);
  if (!rest.ok()) return std::string(rest.status().message());
  if (flags.help_requested()) return "help";
  return absl::StrFormat("%d %s %d [%s]", dry_run, name, level, absl::StrJoin(*rest, " "));
}

TEST(FlagSetTest, HasUpstreamsSyntax) {
  const struct {
    std::string_view line;
    std::string_view want;
  } kCases[] = {
      {"--name=a=b", "0 a=b 0 []"},
      {"--name --v", "0 --v 0 []"},
      {"--name=a --name b", "0 b 0 []"},
      {"--dry_run", "1 - 0 []"},
      {"--dry-run false", "1 - 0 [false]"},
      {"--dry-run --dry-run=F", "0 - 0 []"},
      {"-v 3", "0 - 3 []"},
      {"-v3", "0 - 3 []"},
      {"-v=3", "0 - 3 []"},
      {"x - -- --v=1", "0 - 0 [x - --v=1]"},
      {"-h --nonsense", "help"},
      {"--name", "--name needs a value"},
      {"-name=a", "-name needs two dashes: --name"},
      {"--dryrun", "unknown flag --dryrun; did you mean --dry-run?"},
      {"--nonsense=secret", "unknown flag --nonsense; see --help"},
      {"--dry-run=yes", "--dry-run=yes: expected true or false"},
      {"--v=3000000000", "--v=3000000000: expected a number under two billion"},
      {"--token=hunter2", "--token=...: expected a number like 0.9 or 3e8"},
  };
  for (const auto& c : kCases) EXPECT_EQ(Parse(c.line), c.want) << c.line;
}

template <typename T>
std::optional<T> Maybe(const absl::StatusOr<T>& result) {
  return result.ok() ? std::optional(*result) : std::nullopt;
}

TEST(FlagSetTest, ReadsIntegersAsGoDoes) {
  const struct {
    std::string_view text;
    std::optional<int64_t> want;
  } kCases[] = {{"0", 0},    {"-12", -12}, {"+1_000", 1000}, {"0x1F", 31},
                {"017", 15}, {"0b11", 3},  {"", {}},         {"08", {}},
                {"--1", {}}, {"1e3", {}},  {" 1", {}},       {"9223372036854775808", {}}};
  for (const auto& c : kCases) EXPECT_EQ(Maybe(ParseInteger(c.text)), c.want) << c.text;
}

TEST(DurationTest, ReadsGosAndPrometheussSpellings) {
  using absl::Hours;
  const struct {
    std::string_view text;
    std::optional<absl::Duration> go;
    std::optional<absl::Duration> prometheus;
  } kCases[] = {
      {"0", Hours(0), Hours(0)},
      {"1h30m", Hours(1.5), Hours(1.5)},
      {"1m5ms", absl::Milliseconds(60'005), absl::Milliseconds(60'005)},
      {"30m1h", Hours(1.5), {}},
      {"1.5h", Hours(1.5), {}},
      {"-1h", Hours(-1), {}},
      {"2µs", absl::Microseconds(2), {}},
      {"1w1d", {}, Hours(192)},
      {"", {}, {}},
      {"5", {}, {}},
      {"h", {}, {}},
      {"inf", {}, {}},
      {"3000000h", {}, {}},
  };
  for (const auto& c : kCases) {
    EXPECT_EQ(Maybe(ParseGoDuration(c.text)), c.go) << c.text;
    EXPECT_EQ(Maybe(ParsePrometheusDuration(c.text)), c.prometheus) << c.text;
  }
  EXPECT_THAT(ParseGoDuration("2d").status().message(), testing::HasSubstr("48h"));
  EXPECT_EQ(FormatPrometheusDuration(Hours(192.5)), "8d30m");
}

}  // namespace
}  // namespace vpa
