// Reads a reply of Prometheus's HTTP API as it arrives, holding one series at a time.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "kube/json_scanner.h"
#include "kube/value.h"

namespace vpa::usage {

// Valid only during the callback that is given it.
class Series {
 public:
  // A range query gives `points`, and an instant one a `point`.
  explicit Series(kube::Value labels, kube::Value points = {}, kube::Value point = {})
      : labels_(labels), points_(points), point_(point) {}

  // Empty if absent.
  std::string_view Label(std::string_view name) const { return labels_.Get(name).String(); }
  void ForEachLabel(absl::FunctionRef<void(std::string_view, std::string_view)> visit) const;
  // Leaves out values that are not finite.
  void ForEachPoint(absl::FunctionRef<void(int64_t time_ms, double value)> visit) const;

 private:
  kube::Value labels_;
  kube::Value points_;
  kube::Value point_;
};

// All of a reply but its series.
struct Reply {
  bool success = false;
  std::string error_type;
  std::string error;
  std::vector<std::string> warnings;
  std::vector<std::string> names;  // from the endpoints that list labels or their values
};

// Every error is DataLoss, and ends the parser's use.
class ReplyParser {
 public:
  // For one series, and for the rest of the reply.
  static constexpr size_t kMaxPartBytes = size_t{8} << 20;

  absl::Status Add(std::string_view chunk, absl::FunctionRef<void(const Series&)> visit);
  absl::StatusOr<Reply> Finish();

 private:
  absl::Status AddToEnvelope(char c);
  absl::Status ParseSeries(absl::FunctionRef<void(const Series&)> visit);

  kube::Document document_;
  std::string envelope_;
  std::string brackets_;  // those open in the envelope
  kube::JsonScanner envelope_scanner_;
  std::string series_;
  kube::JsonScanner series_scanner_;
};

}  // namespace vpa::usage
