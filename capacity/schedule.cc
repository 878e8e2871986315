#include "capacity/schedule.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace vpa::capacity {
namespace {

constexpr std::pair<std::string_view, std::string_view> kShorthands[] = {
    {"@hourly", "0 * * * *"},  {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
    {"@weekly", "0 0 * * 0"},  {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
    {"@annually", "0 0 1 1 *"}};
constexpr std::string_view kDays[] = {"sun", "mon", "tue", "wed", "thu", "fri", "sat"};

// The values from 0 to `most` in a list such as "1-5,*/20".
std::optional<std::bitset<64>> ReadField(std::string_view field, int most,
                                         std::span<const std::string_view> names = {}) {
  const auto read = [&](std::string_view text, int& value) {
    const auto named = std::ranges::find_if(
        names, [&](std::string_view name) { return absl::EqualsIgnoreCase(name, text); });
    value = static_cast<int>(named - names.begin());
    return named != names.end() || (absl::SimpleAtoi(text, &value) && value >= 0 && value <= most);
  };
  using Pair = std::pair<std::string_view, std::string_view>;
  std::bitset<64> values;
  for (const std::string_view item : absl::StrSplit(field, ',')) {
    const auto [range, every] = Pair(absl::StrSplit(item, absl::MaxSplits('/', 1)));
    const auto [from, to] = Pair(absl::StrSplit(range, absl::MaxSplits('-', 1)));
    int first = 0;
    int last = most;
    int step = 1;
    if (range != "*" && range != "?") {
      if (!read(from, first) || (!to.empty() && !read(to, last))) return std::nullopt;
      if (to.empty() && every.empty()) last = first;
    }
    if (!every.empty() && (!absl::SimpleAtoi(every, &step) || step < 1)) return std::nullopt;
    for (int value = first; value <= last; value += std::min(step, most + 1)) values.set(value);
  }
  return values;
}

}  // namespace

std::optional<WeekMinutes> CoveredMinutes(std::string_view schedule, absl::Duration duration) {
  for (const auto& [name, meaning] : kShorthands) {
    if (schedule == name) schedule = meaning;
  }
  const std::vector<std::string_view> fields = absl::StrSplit(schedule, ' ', absl::SkipEmpty());
  if (fields.size() != 5) return std::nullopt;
  const auto minutes = ReadField(fields[0], 59);
  const auto hours = ReadField(fields[1], 23);
  const auto days = ReadField(fields[4], 6, kDays);
  if (!minutes || !hours || !days) return std::nullopt;
  WeekMinutes covered;
  const auto is_any = [](std::string_view field) { return field == "*" || field == "?"; };
  if (!is_any(fields[2]) || !is_any(fields[3])) return covered;
  // The second week takes in what reaches over from the first.
  const int64_t length = absl::ToInt64Minutes(duration);
  int64_t left = 0;
  for (size_t time = 0; time < 2 * covered.size(); ++time) {
    const size_t minute = time % covered.size();
    if ((*minutes)[minute % 60] && (*hours)[minute / 60 % 24] && (*days)[minute / 60 / 24])
      left = length;
    if (left <= 0) continue;
    covered.set(minute);
    --left;
  }
  return covered;
}

}  // namespace vpa::capacity
