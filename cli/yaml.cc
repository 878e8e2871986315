#include "cli/yaml.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "cli/terminal.h"
#include "simdjson.h"
#include "yaml-cpp/emitter.h"

namespace vpa::cli {
namespace {

bool NeedsQuotes(std::string_view text) {
  constexpr std::string_view kWords[] = {"y",   "n",    "yes",   "no",  "on",
                                         "off", "true", "false", "null"};
  const auto plain = [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("-_./", c); };
  return text.empty() || !absl::ascii_isalpha(text[0]) || !std::ranges::all_of(text, plain) ||
         std::ranges::any_of(
             kWords, [&](std::string_view word) { return absl::EqualsIgnoreCase(text, word); });
}

void EmitString(std::string_view text, YAML::Emitter& out) {
  if (NeedsQuotes(text)) out << YAML::DoubleQuoted;
  out << std::string(text);
}

// NOLINTNEXTLINE(misc-no-recursion): the parser bounds the depth.
void Emit(simdjson::dom::element value, YAML::Emitter& out) {
  if (simdjson::dom::object object; value.get(object) == simdjson::SUCCESS) {
    out << (object.size() == 0 ? YAML::Flow : YAML::Block) << YAML::BeginMap;
    for (const auto [key, member] : object) {
      EmitString(key, out);
      Emit(member, out);
    }
    out << YAML::EndMap;
  } else if (simdjson::dom::array array; value.get(array) == simdjson::SUCCESS) {
    out << (array.size() == 0 ? YAML::Flow : YAML::Block) << YAML::BeginSeq;
    for (const simdjson::dom::element element : array) Emit(element, out);
    out << YAML::EndSeq;
  } else if (std::string_view text; value.get(text) == simdjson::SUCCESS) {
    EmitString(text, out);
  } else if (value.is_null()) {
    out << YAML::Null;
  } else {
    std::string scalar = simdjson::minify(value);
    // YAML 1.1 reads "1e-05" as a string.
    if (const size_t mark = scalar.find_first_of(".e");
        value.is_number() && mark != std::string::npos && scalar[mark] == 'e') {
      scalar.insert(mark, ".0");
    }
    out << scalar;
  }
}

}  // namespace

absl::StatusOr<std::string> JsonToYaml(std::string_view json) {
  simdjson::dom::parser parser;
  simdjson::dom::element root;
  if (const simdjson::error_code error = parser.parse(json.data(), json.size()).get(root)) {
    return absl::InvalidArgumentError(simdjson::error_message(error));
  }
  YAML::Emitter out;
  out.SetNullFormat(YAML::LowerNull);
  Emit(root, out);
  return absl::StrCat(out.c_str(), "\n");
}

absl::Status PrintData(std::string_view format, std::string_view json) {
  if (format != "yaml") return Print(absl::StrCat(absl::StripTrailingAsciiWhitespace(json), "\n"));
  ASSIGN_OR_RETURN(const std::string yaml, JsonToYaml(json));
  return Print(yaml);
}

}  // namespace vpa::cli
