#include "kube/value.h"

#include <bit>
#include <limits>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "google/protobuf/io/coded_stream.h"
#include "simdjson.h"

namespace vpa::kube {
namespace {

using JsonElement = simdjson::dom::element;
using Data = std::array<uint64_t, 2>;

// Years 1 to 9999, which is all that RFC 3339 can write.
constexpr int64_t kEarliestSeconds = -62'135'596'800;
constexpr int64_t kLatestSeconds = 253'402'300'799;
// A parser that grew past this for one large object is not kept for the small ones after it.
constexpr size_t kMaxIdleCapacity = size_t{256} << 10;

JsonElement AsJson(const Data& data) { return std::bit_cast<JsonElement>(data); }

// "2026-01-31T09:00:00Z", the only form that Kubernetes writes. Ten times faster than
// absl::ParseTime, which takes the rest.
std::optional<absl::Time> ParsePlainTime(std::string_view text) {
  constexpr std::string_view kShape = "0000-00-00T00:00:00Z";
  if (text.size() != kShape.size()) return std::nullopt;
  std::array<int, 7> parts = {};
  for (size_t i = 0, part = 0; i < text.size(); ++i) {
    if (kShape[i] != '0') {
      if (text[i] != kShape[i]) return std::nullopt;
      ++part;
    } else {
      if (text[i] < '0' || text[i] > '9') return std::nullopt;
      parts[part] = parts[part] * 10 + (text[i] - '0');
    }
  }
  const absl::CivilSecond time(parts[0], parts[1], parts[2], parts[3], parts[4], parts[5]);
  if (time.month() != parts[1] || time.day() != parts[2] || time.minute() != parts[4] ||
      time.second() != parts[5]) {
    return std::nullopt;
  }
  return absl::FromUnixSeconds(time - absl::CivilSecond(1970));
}

bool ConsumeLongVarint(std::string_view& bytes, uint64_t& number) {
  google::protobuf::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                                               static_cast<int>(bytes.size()));
  if (!input.ReadVarint64(&number)) return false;
  bytes.remove_prefix(input.CurrentPosition());
  return true;
}

// Nearly every tag and length is one byte, which is not worth setting up a stream for.
inline bool ConsumeVarint(std::string_view& bytes, uint64_t& number) {
  if (bytes.empty() || static_cast<uint8_t>(bytes[0]) >= 0x80) {
    std::string_view rest = bytes;  // copies, so that the caller's stay in registers
    uint64_t read = 0;
    const bool ok = ConsumeLongVarint(rest, read);
    bytes = rest;
    number = read;
    return ok;
  }
  number = static_cast<uint8_t>(bytes[0]);
  bytes.remove_prefix(1);
  return true;
}

}  // namespace

struct Document::JsonParser {
  simdjson::dom::parser parser;
};

Document::Document() = default;
Document::~Document() = default;

absl::StatusOr<Value> Document::Parse(Encoding encoding, std::string_view bytes) {
  status_ = absl::OkStatus();
  if (bytes.size() > std::numeric_limits<int>::max()) {
    return absl::InvalidArgumentError("an object is larger than 2 GiB");
  }
  if (encoding == Encoding::kProtobuf) return Value::OfBytes(this, bytes);
  if (!json_ || (json_->parser.capacity() > kMaxIdleCapacity && bytes.size() < kMaxIdleCapacity)) {
    json_ = std::make_unique<JsonParser>();
    if (json_->parser.allocate(bytes.size(), kMaxDepth)) {
      return absl::ResourceExhaustedError("no memory to parse JSON");
    }
  }
  if (bytes.empty()) return absl::DataLossError("malformed JSON: it is empty");
  JsonElement root;
  if (const auto error = json_->parser.parse(bytes.data(), bytes.size()).get(root)) {
    if (error == simdjson::DEPTH_ERROR) {
      return absl::InvalidArgumentError(absl::StrCat("JSON nests deeper than ", kMaxDepth));
    }
    if (error == simdjson::BIGINT_ERROR) {
      return absl::InvalidArgumentError("JSON has an integer of more than 64 bits");
    }
    const std::string_view why = simdjson::error_message(error);  // its first sentence is enough
    return absl::DataLossError(absl::StrCat("malformed JSON: ", why.substr(0, why.find(". "))));
  }
  return Value::OfJson(this, root);
}

Value Value::OfBytes(Document* document, std::string_view bytes) {
  Value value;
  value.document_ = document;
  value.data_ = {std::bit_cast<uint64_t>(bytes.data()), bytes.size()};
  value.kind_ = Kind::kBytes;
  return value;
}

template <typename Element>
Value Value::OfJson(Document* document, const Element& element) {
  Value value;
  value.document_ = document;
  value.data_ = std::bit_cast<Data>(element);
  value.kind_ = element.is_null() ? Kind::kAbsent : Kind::kJson;
  return value;
}

absl::Status Value::status() const {
  return document_ == nullptr ? absl::OkStatus() : document_->status_;
}

void Value::Fail(std::string_view expected) const {
  if (!present() || !document_->status_.ok()) return;
  const std::string found = kind_ == Kind::kJson ? Json().substr(0, 60) : "something else";
  document_->status_ =
      absl::InvalidArgumentError(absl::StrFormat("expected %s, found %s", expected, found));
}

// Calls visit(number, kind, first, second) for each varint or length-delimited field, with the two
// words of its data. A Value that was built here and copied there would stall on its own stores.
template <typename Visit>
void Value::ScanProtobuf(Visit visit) const {
  if (kind_ != Kind::kBytes) return Fail("an object");
  const auto broken = [&] { document_->status_.Update(absl::DataLossError("malformed protobuf")); };
  for (std::string_view rest = bytes(); !rest.empty();) {
    uint64_t tag = 0;
    if (!ConsumeVarint(rest, tag) || tag >> 3 == 0 || tag > UINT32_MAX) return broken();
    const int number = static_cast<int>(tag >> 3);
    const uint64_t wire_type = tag & 7;
    uint64_t varint = wire_type == 1 ? 8 : 4;  // fixed-width numbers, which no field of ours is
    if (wire_type != 1 && wire_type != 5) {
      if ((wire_type != 0 && wire_type != 2) || !ConsumeVarint(rest, varint)) return broken();
    }
    if (wire_type == 0) {
      visit(number, Kind::kVarint, varint, 0);
      continue;
    }
    if (varint > rest.size()) return broken();
    if (wire_type == 2) visit(number, Kind::kBytes, std::bit_cast<uint64_t>(rest.data()), varint);
    rest.remove_prefix(varint);
  }
}

void Value::ForEachField(absl::FunctionRef<void(const Field&)> visit) const {
  if (kind_ != Kind::kJson) {
    return ScanProtobuf([&](int number, Kind kind, uint64_t first, uint64_t second) {
      Field field({}, number, {});
      field.Assign(document_, kind, first, second);
      visit(field);
    });
  }
  ForEachEntry([&](std::string_view name, Value value) {
    if (!value.present()) return;
    if (!AsJson(value.data_).is_array()) return visit(Field(value, 0, name));
    value.ForEachElement([&](Value element) { visit(Field(element, 0, name)); });
  });
}

Value Value::Get(int number, std::string_view name) const {
  Value result;
  result.document_ = document_;
  if (kind_ != Kind::kJson) {
    ScanProtobuf([&](int found, Kind kind, uint64_t first, uint64_t second) {
      if (found == number) result.Assign(document_, kind, first, second);
    });
    return result;
  }
  simdjson::dom::object object;
  JsonElement element;
  if (AsJson(data_).get(object)) {
    Fail("an object");
  } else if (!object.at_key(name).get(element)) {
    result = OfJson(document_, element);
  }
  return result;
}

void Value::ForEachEntry(absl::FunctionRef<void(std::string_view, const Value&)> visit) const {
  if (!present()) return;
  if (kind_ != Kind::kJson) {
    std::array<Value, 2> entry;
    ScanProtobuf([&](int number, Kind kind, uint64_t first, uint64_t second) {
      if (number <= 2) entry[number - 1].Assign(document_, kind, first, second);
    });
    return visit(entry[0].String(), entry[1]);
  }
  simdjson::dom::object object;
  if (AsJson(data_).get(object)) return Fail("an object");
  for (const auto [key, element] : object) visit(key, OfJson(document_, element));
}

void Value::ForEachElement(absl::FunctionRef<void(Value)> visit) const {
  simdjson::dom::array array;
  if (kind_ != Kind::kJson || AsJson(data_).get(array)) return Fail("a list");
  for (const JsonElement element : array) visit(OfJson(document_, element));
}

std::string_view Value::JsonString() const {
  std::string_view text;
  if (kind_ != Kind::kJson || AsJson(data_).get(text)) Fail("a string");
  return text;
}

int64_t Value::Int() const {
  if (kind_ == Kind::kVarint) return static_cast<int64_t>(data_[0]);
  int64_t number = 0;
  if (kind_ != Kind::kJson || AsJson(data_).get(number)) Fail("an integer");
  return number;
}

bool Value::Bool() const {
  if (kind_ == Kind::kVarint) return data_[0] != 0;
  bool value = false;
  if (kind_ != Kind::kJson || AsJson(data_).get(value)) Fail("true or false");
  return value;
}

double Value::Double() const {
  double number = 0;
  if (kind_ != Kind::kJson || AsJson(data_).get(number)) Fail("a number");
  return number;
}

std::optional<absl::Time> Value::Time() const {
  if (!present() || (kind_ == Kind::kBytes && bytes().empty())) return std::nullopt;
  std::optional<absl::Time> time;
  if (kind_ != Kind::kJson) {
    time = absl::FromUnixSeconds(Get(1, "seconds").Int());
  } else if (time = ParsePlainTime(String()); !time) {
    if (absl::Time parsed; absl::ParseTime(absl::RFC3339_full, String(), &parsed, nullptr)) {
      time = parsed;
    }
  }
  if (time && *time >= absl::FromUnixSeconds(kEarliestSeconds) &&
      *time <= absl::FromUnixSeconds(kLatestSeconds)) {
    return time;
  }
  Fail("an RFC 3339 time");
  return std::nullopt;
}

Quantity Value::ToQuantity() const {
  if (!present()) return {};
  const bool json = kind_ == Kind::kJson;
  const std::string number = json && AsJson(data_).is_number() ? Json() : std::string();
  const std::string_view text = !json ? Get(1, "").String() : number.empty() ? String() : number;
  const absl::StatusOr<Quantity> quantity = Quantity::Parse(text);
  if (quantity.ok()) return *quantity;
  document_->status_.Update(quantity.status());
  return {};
}

std::string Value::Json() const {
  return kind_ == Kind::kJson ? simdjson::minify(AsJson(data_)) : "null";
}

}  // namespace vpa::kube
