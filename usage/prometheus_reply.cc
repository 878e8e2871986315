#include "usage/prometheus_reply.h"

#include <charconv>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/text.h"

namespace vpa::usage {
namespace {

absl::Status Malformed(std::string_view why) {
  return absl::DataLossError(absl::StrCat("the reply is not Prometheus's JSON: ", Printable(why)));
}

absl::Status TooLarge() {
  return absl::DataLossError(
      absl::StrCat("part of the reply is over ", ReplyParser::kMaxPartBytes >> 20, " MiB"));
}

}  // namespace

void Series::ForEachLabel(absl::FunctionRef<void(std::string_view, std::string_view)> visit) const {
  labels_.ForEachEntry(
      [&](std::string_view name, kube::Value value) { visit(name, value.String()); });
}

void Series::ForEachPoint(absl::FunctionRef<void(int64_t, double)> visit) const {
  const auto read = [&](kube::Value point) {
    double seconds = 0;
    std::string_view text;
    int index = 0;
    point.ForEachElement([&](kube::Value part) {
      if (index++ == 0) {
        seconds = part.Double();
      } else {
        text = part.String();
      }
    });
    double value = 0;
    if (std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc() &&
        std::isfinite(value) && std::abs(seconds) < 1e12) {
      visit(std::llround(seconds * 1000), value);
    }
  };
  points_.ForEachElement(read);
  if (point_.present()) read(point_);
}

// The only objects that the API puts into arrays are series.
absl::Status ReplyParser::Add(std::string_view chunk,
                              absl::FunctionRef<void(const Series&)> visit) {
  while (!chunk.empty()) {
    const bool opens =
        chunk[0] == '{' && !envelope_scanner_.in_string() && brackets_.ends_with('[');
    if (series_.empty() && !opens) {
      RETURN_IF_ERROR(AddToEnvelope(chunk[0]));
      chunk.remove_prefix(1);
      continue;
    }
    if (series_.empty() && envelope_.ends_with(',')) envelope_.pop_back();
    const size_t count = series_scanner_.SkipNested(chunk);
    if (series_.size() + count > kMaxPartBytes) return TooLarge();
    series_ += chunk.substr(0, count);
    chunk.remove_prefix(count);
    if (series_scanner_.depth() == 0) RETURN_IF_ERROR(ParseSeries(visit));
  }
  return absl::OkStatus();
}

absl::Status ReplyParser::AddToEnvelope(char c) {
  if (!envelope_scanner_.in_string()) {
    if (kube::IsJsonSpace(c)) return absl::OkStatus();
    if (brackets_.empty() && c != '{') return Malformed("it is not an object");
    if (c == '{' || c == '[') brackets_ += c;
    if (c == '}' || c == ']') brackets_.pop_back();
  }
  if (envelope_.size() >= kMaxPartBytes) return TooLarge();
  envelope_scanner_.Step(c);
  envelope_ += c;
  return absl::OkStatus();
}

absl::Status ReplyParser::ParseSeries(absl::FunctionRef<void(const Series&)> visit) {
  const absl::StatusOr<kube::Value> object = document_.Parse(kube::Encoding::kJson, series_);
  if (!object.ok()) return Malformed(object.status().message());
  if (brackets_ == "{[") {  // a list of series, as bare labels
    visit(Series(*object));
  } else if (brackets_ == "{{[") {
    visit(Series(object->Get("metric"), object->Get("values"), object->Get("value")));
  }
  series_.clear();
  return object->status().ok() ? absl::OkStatus() : Malformed(object->status().message());
}

absl::StatusOr<Reply> ReplyParser::Finish() {
  if (!series_.empty() || !brackets_.empty()) return Malformed("it is cut short");
  const absl::StatusOr<kube::Value> root = document_.Parse(kube::Encoding::kJson, envelope_);
  if (!root.ok()) return Malformed(root.status().message());
  const std::string_view status = root->Get("status").String();
  if (status.empty()) return Malformed("it has no status");
  Reply reply = {.success = status == "success",
                 .error_type = std::string(root->Get("errorType").String()),
                 .error = std::string(root->Get("error").String())};
  root->Get("warnings").ForEachElement([&](kube::Value warning) {
    reply.warnings.emplace_back(warning.String());
  });
  if (envelope_.find(R"("data":[)") != envelope_.npos) {
    root->Get("data").ForEachElement(
        [&](kube::Value name) { reply.names.emplace_back(name.String()); });
  }
  if (!root->status().ok()) return Malformed(root->status().message());
  return reply;
}

}  // namespace vpa::usage
