#include "kube/wire.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/status.h"

namespace vpa::kube {
namespace {

constexpr size_t kMaxMessageBytes = 1000;

absl::StatusCode CodeOf(int64_t http_status) {
  switch (http_status) {
    case 401:
      return absl::StatusCode::kUnauthenticated;
    case 403:
      return absl::StatusCode::kPermissionDenied;
    case 404:
      return absl::StatusCode::kNotFound;
    case 409:
      return absl::StatusCode::kAborted;
    case 410:
      return absl::StatusCode::kOutOfRange;
    case 429:
      return absl::StatusCode::kResourceExhausted;
    default:
      return http_status >= 400 && http_status < 500 ? absl::StatusCode::kInvalidArgument
                                                     : absl::StatusCode::kUnavailable;
  }
}

// `status` is a Status object.
absl::Status ToError(int64_t http_status, Value status) {
  absl::StatusCode code = CodeOf(http_status);
  // A version from the future, as after a restore of etcd, is handled like an expired one.
  status.Get(5, "details").ForEachField([&](const Field& field) {
    if (field.Is(4, "causes") && field.Get(1, "reason").String() == "ResourceVersionTooLarge") {
      code = absl::StatusCode::kOutOfRange;
    }
  });
  const std::string message = OneLine(status.Get(3, "message").String());
  return {code, message.empty() ? absl::StrCat("HTTP ", http_status) : message};
}

absl::Status Malformed(std::string_view what, const absl::Status& why) {
  return absl::DataLossError(absl::StrCat("cannot read ", what, ": ", OneLine(why.message())));
}

absl::StatusOr<Value> Unwrap(Document& document, Encoding encoding, std::string_view body) {
  if (encoding == Encoding::kJson) {
    ASSIGN_OR_RETURN(const Value object, document.Parse(encoding, body));
    if (absl::StripLeadingAsciiWhitespace(body).starts_with('{')) return object;
    return absl::DataLossError("it is not an object");
  }
  if (!absl::ConsumePrefix(&body, kProtobufMagic)) return absl::DataLossError("it is not protobuf");
  ASSIGN_OR_RETURN(const Value envelope, document.Parse(encoding, body));
  const Value object = envelope.Get(2, "raw");
  const bool compressed = !envelope.Get(3, "contentEncoding").String().empty();
  RETURN_IF_ERROR(envelope.status());
  if (!object.present() || compressed) return absl::DataLossError("it holds no plain object");
  return object;
}

}  // namespace

Encoding EncodingOf(std::string_view content_type) {
  return absl::StartsWithIgnoreCase(content_type, "application/vnd.kubernetes.protobuf")
             ? Encoding::kProtobuf
             : Encoding::kJson;
}

absl::StatusOr<Value> ParseReply(Document& document, Encoding encoding, std::string_view body) {
  absl::StatusOr<Value> object = Unwrap(document, encoding, body);
  return object.ok() ? object : Malformed("the reply", object.status());
}

absl::Status ParseFailure(Document& document, int http_status, Encoding encoding,
                          std::string_view body) {
  if (const absl::StatusOr<Value> status = Unwrap(document, encoding, body); status.ok()) {
    return ToError(http_status, *status);
  }
  // Proxies answer in plain text or HTML.
  const std::string text = encoding == Encoding::kJson ? OneLine(body.substr(0, 200)) : "";
  return {CodeOf(http_status), absl::StrCat("HTTP ", http_status, text.empty() ? "" : ": ", text)};
}

absl::StatusOr<WatchEvent> WatchEvent::Parse(Document& document, Encoding encoding,
                                             std::string_view frame) {
  const auto malformed = [](const absl::Status& why) { return Malformed("a watch event", why); };
  const absl::StatusOr<Value> root = document.Parse(encoding, frame);
  if (!root.ok()) return malformed(root.status());
  const std::string_view type = root->Get(1, "type").String();
  absl::StatusOr<Value> object = root->Get(2, "object");
  if (encoding == Encoding::kProtobuf) {
    const std::string_view body = object->Get(1, "raw").String();
    if (!root->status().ok()) return malformed(root->status());
    object = Unwrap(document, encoding, body);
    if (!object.ok()) return malformed(object.status());
  }
  if (type == "ERROR") return ToError(object->Get(6, "code").Int(), *object);

  WatchEvent event = {
      .type = Type::kUpsert,
      .object = *object,
      .resource_version = object->Get(1, "metadata").Get(6, "resourceVersion").String()};
  if (type == "DELETED") {
    event.type = Type::kDelete;
  } else if (type == "BOOKMARK") {
    event.type = Type::kBookmark;
  } else if (type != "ADDED" && type != "MODIFIED") {
    return malformed(absl::DataLossError("its type is unknown"));
  }
  if (!root->status().ok()) return malformed(root->status());
  if (event.resource_version.empty()) {
    return malformed(absl::DataLossError("it has no resourceVersion"));
  }
  return event;
}

std::string OneLine(std::string_view text) {
  std::string line(text.substr(0, kMaxMessageBytes));
  std::ranges::replace_if(line, absl::ascii_iscntrl, ' ');
  absl::RemoveExtraAsciiWhitespace(&line);
  return line;
}

}  // namespace vpa::kube
