#include "recommender/objects/heap.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/charconv.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"

namespace vpa::recommender {
namespace {

using kube::Field;
using kube::Value;

constexpr double kMiB = 1 << 20;
constexpr double kDefaultJvmPercentage = 25;
// Beside a heap: Go's limit is soft, and Node has a young generation, code and buffers.
constexpr double kGoOverhead = 1.1;
constexpr double kNodeOverhead = 1.1;
constexpr double kNodeOverheadBytes = 128 * kMiB;
constexpr size_t kLongestValue = 128;
constexpr int kMostExpansions = 4;

enum Setting : uint8_t {
  kMaxHeap,
  kMinHeap,
  kDirect,
  kPercentage,
  kFraction,
  kOldSpace,
  kOldShare
};
constexpr struct {
  std::string_view prefix;
  Setting setting;
} kOptions[] = {{"-Xmx", kMaxHeap},
                {"-XX:MaxHeapSize=", kMaxHeap},
                {"-Xms", kMinHeap},
                {"-XX:MaxDirectMemorySize=", kDirect},
                {"-XX:MaxRAMPercentage=", kPercentage},
                {"-XX:MaxRAMFraction=", kFraction},
                {"--max-old-space-size=", kOldSpace},
                {"--max_old_space_size=", kOldSpace},
                {"--max-old-space-size-percentage=", kOldShare}};
using Values = std::array<double, kOldShare + 1>;  // 0 where there is none

// Where options stand, in the order in which they override each other. A script puts variables such
// as JAVA_OPTS somewhere on the command line.
enum Place : uint8_t { kEarliest, kBeforeCommand, kCommand, kLast };

Place PlaceOf(std::string_view variable) {
  if (variable == "JAVA_TOOL_OPTIONS" || variable == "NODE_OPTIONS") return kEarliest;
  if (variable == "JDK_JAVA_OPTIONS") return kBeforeCommand;
  return variable == "_JAVA_OPTIONS" ? kLast : kCommand;
}

bool HoldsJvmOptions(std::string_view variable) {
  constexpr std::string_view kEndings[] = {"JAVA_OPTS",    "JAVA_OPTIONS", "JAVA_TOOL_OPTIONS",
                                           "JVM_OPTS",     "JVM_OPTIONS",  "HEAP_OPTS",
                                           "CATALINA_OPTS"};
  return std::ranges::any_of(kEndings, [&](auto ending) { return variable.ends_with(ending); });
}

bool RunsJava(std::string_view text) {
  for (size_t at = 0; (at = text.find("java", at)) != text.npos; at += 4) {
    const bool starts = at == 0 || text[at - 1] == '/' || absl::ascii_isspace(text[at - 1]);
    if (starts && (at + 4 == text.size() || absl::ascii_isspace(text[at + 4]))) return true;
  }
  return false;
}

// "3g", "1800MiB" or "80.0". Every unit is binary.
std::optional<double> ParseNumber(std::string_view text) {
  double number = 0;
  const auto [rest, error] =
      absl::from_chars(text.data(), text.data() + text.size(), number, absl::chars_format::fixed);
  if (error != std::errc() || !std::isfinite(number) || number < 0) return std::nullopt;
  text.remove_prefix(rest - text.data());
  if (!absl::ConsumeSuffix(&text, "iB")) absl::ConsumeSuffix(&text, "B");
  if (text.empty()) return number;
  const size_t unit = std::string_view("kmgt").find(absl::ascii_tolower(text[0]));
  if (text.size() > 1 || unit == text.npos) return std::nullopt;
  return std::ldexp(number, 10 * static_cast<int>(unit + 1));
}

class HeapReader {
 public:
  explicit HeapReader(Value container) : container_(container) {}

  model::Heap Read() {
    Values command = {};
    bool imports_variables = false;
    container_.ForEachField([&](const Field& field) {
      if (field.Is(3, "command") || field.Is(4, "args")) {
        is_jvm_ |= RunsJava(field.String());
        ReadOptions(field.String(), command);
      }
      if (field.Is(7, "env")) ReadVariable(field);
      imports_variables |= field.Is(19, "envFrom");
    });
    Add(kCommand, command);
    Values last = {};
    for (const Values& place : places_) {
      for (size_t i = 0; i < last.size(); ++i) last[i] = place[i] > 0 ? place[i] : last[i];
    }
    const bool jvm_is_sized = last[kMaxHeap] > 0 || last[kPercentage] > 0 || last[kFraction] > 0;
    unreadable_ |= imports_variables && is_jvm_ && !jvm_is_sized;
    return HeapOf(last, is_jvm_ || jvm_is_sized || last[kMinHeap] > 0);
  }

 private:
  model::Heap HeapOf(const Values& values, bool is_jvm) const {
    double bytes = go_limit_ * kGoOverhead;
    double percentage = values[kOldShare];
    if (values[kOldSpace] > 0 && percentage == 0) {
      bytes = std::max(bytes, values[kOldSpace] * kMiB * kNodeOverhead + kNodeOverheadBytes);
    }
    if (const double heap = std::max(values[kMaxHeap], values[kMinHeap]); heap > 0) {
      bytes = std::max(bytes, model::Heap::WithJvmOverhead(heap) + values[kDirect]);
    }
    if (is_jvm && values[kMaxHeap] == 0) {
      percentage = values[kFraction] > 0 ? 100 / values[kFraction] : kDefaultJvmPercentage;
      if (values[kPercentage] > 0) percentage = values[kPercentage];
    }
    return {model::ToAmount(bytes), static_cast<float>(std::min(percentage / 100, 1.0)),
            unreadable_};
  }

  void Add(Place place, const Values& values) {
    for (size_t i = 0; i < values.size(); ++i) {
      places_[place][i] = std::max(places_[place][i], values[i]);
    }
  }

  void ReadVariable(Value variable) {
    std::string_view name;
    std::string_view text;
    Value source;
    variable.ForEachField([&](const Field& field) {
      if (field.Is(1, "name")) name = field.String();
      if (field.Is(2, "value")) text = field.String();
      if (field.Is(3, "valueFrom")) source = field;
    });
    const bool for_jvm = HoldsJvmOptions(name);
    is_jvm_ |= for_jvm;
    if (name == "GOMEMLIMIT") {
      // One that is taken from the limit only makes the collector work harder near it.
      unreadable_ |= source.present() && !source.Get(2, "resourceFieldRef").present();
      go_limit_ = text.empty() || text == "off" ? 0 : ValueOf(text);
      return;
    }
    unreadable_ |= source.present() && (for_jvm || name == "NODE_OPTIONS");
    if (text.find('-') == text.npos) return;
    Values values = {};
    ReadOptions(text, values);
    Add(PlaceOf(name), values);
  }

  // A later option replaces an earlier one.
  void ReadOptions(std::string_view text, Values& values) {
    for (size_t at = 0; (at = text.find('-', at)) != text.npos; ++at) {
      const std::string_view rest = text.substr(at);
      if (!rest.starts_with("-X") && !rest.starts_with("--max")) continue;
      for (const auto& [prefix, setting] : kOptions) {
        if (!rest.starts_with(prefix)) continue;
        const std::string_view value = rest.substr(prefix.size(), kLongestValue);
        values[setting] = ValueOf(value);
      }
    }
  }

  // Of the word that `text` starts with. It may be made of $(NAME), $NAME or ${NAME:-DEFAULT}.
  double ValueOf(std::string_view text) {
    while (absl::ConsumePrefix(&text, "\"") || absl::ConsumePrefix(&text, "'")) {
    }
    std::string word(
        text.substr(0, std::min(text.find_first_of(" \t\r\n\"';,&|\\"), kLongestValue)));
    for (int i = 0; i < kMostExpansions && absl::StrContains(word, '$'); ++i) word = Expand(word);
    const std::optional<double> number = ParseNumber(word);
    unreadable_ |= !number;
    return number.value_or(0);
  }

  // Replaces the first variable, or gives nothing if its value is not in the spec.
  std::string Expand(std::string_view word) {
    const size_t start = word.find('$');
    std::string_view rest = word.substr(start + 1);
    const bool bracketed = absl::ConsumePrefix(&rest, "(") || absl::ConsumePrefix(&rest, "{");
    const auto in_name = [](char c) { return absl::ascii_isalnum(c) || c == '_'; };
    const std::string_view name =
        rest.substr(0, std::ranges::find_if_not(rest, in_name) - rest.begin());
    rest.remove_prefix(name.size());
    std::string_view value;
    if (bracketed) {
      const size_t end = std::min(rest.find_first_of(")}"), rest.size());
      if (rest.starts_with(":-")) value = rest.substr(2, end - 2);
      rest.remove_prefix(std::min(end + 1, rest.size()));
    }
    if (const auto found = variables().find(name); found != variables().end())
      value = found->second;
    if (value.empty()) return "";
    return absl::StrCat(word.substr(0, start), value.substr(0, kLongestValue), rest);
  }

  const absl::flat_hash_map<std::string_view, std::string_view>& variables() {
    if (variables_) return *variables_;
    variables_.emplace();
    container_.ForEachField([&](const Field& field) {
      if (!field.Is(7, "env")) return;
      (*variables_)[field.Get(1, "name").String()] = field.Get(2, "value").String();
    });
    return *variables_;
  }

  const Value container_;
  std::optional<absl::flat_hash_map<std::string_view, std::string_view>> variables_;
  std::array<Values, kLast + 1> places_ = {};
  double go_limit_ = 0;
  bool is_jvm_ = false;
  bool unreadable_ = false;
};

}  // namespace

model::Heap ReadHeap(Value container) { return HeapReader(container).Read(); }

}  // namespace vpa::recommender
