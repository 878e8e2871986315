// The API server's envelopes: whole replies, Status objects and watch events.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "kube/value.h"

namespace vpa::kube {

inline constexpr std::string_view kProtobufMagic{"k8s\0", 4};

// JSON, unless it is Kubernetes' protobuf.
Encoding EncodingOf(std::string_view content_type);

// The object in a whole reply. DataLoss if there is none.
absl::StatusOr<Value> ParseReply(Document& document, Encoding encoding, std::string_view body);

// The error for a reply with a failing HTTP status, whatever its body. Client lists the codes.
absl::Status ParseFailure(Document& document, int http_status, Encoding encoding,
                          std::string_view body);

struct WatchEvent {
  enum class Type : uint8_t { kUpsert, kDelete, kBookmark };

  // Reads one frame from a WatchSplitter. An ERROR event becomes the error that it carries; an
  // unreadable one is DataLoss.
  static absl::StatusOr<WatchEvent> Parse(Document& document, Encoding encoding,
                                          std::string_view frame);

  Type type;
  Value object;
  std::string_view resource_version;  // never empty
};

// Text from outside, made fit for one log line: short, and without control characters.
std::string OneLine(std::string_view text);

}  // namespace vpa::kube
