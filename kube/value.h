// Reads API objects in place, from JSON or protobuf, so that each kind needs one decoder.
//
//   object.ForEachField([&](const Field& field) {
//     if (field.Is(1, "name")) name = field.String();
//     if (field.Is(2, "containers")) ReadContainer(field);  // once for each element
//   });
//   RETURN_IF_ERROR(object.status());
//
// Reading never fails on the spot. An absent or null value reads as zero. A malformed one reads
// as zero too and sets the document's status, which the decoder checks before it keeps anything.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kube/quantity.h"

namespace vpa::kube {

enum class Encoding : uint8_t { kJson, kProtobuf };

class Document;
class Field;

// A view of part of a Document, valid until that parses something else. Cheap to copy.
class Value {
 public:
  Value() = default;  // absent

  bool present() const { return kind_ != Kind::kAbsent; }
  // The first fault met so far anywhere in the document: DataLoss if the bytes are corrupt,
  // InvalidArgument if a value is not what was asked for.
  absl::Status status() const;

  // Visits an object's fields in order. A list is a repeated field: one visit for each element.
  void ForEachField(absl::FunctionRef<void(const Field&)> visit) const;
  // One field, found by a scan. `number` is its protobuf field number.
  Value Get(int number, std::string_view name) const;
  // For objects that exist only as JSON, such as custom resources.
  Value Get(std::string_view name) const { return Get(0, name); }
  // Visits the entries of a map field. Protobuf has one field per entry, so call it from
  // ForEachField rather than on the result of Get.
  void ForEachEntry(absl::FunctionRef<void(std::string_view key, const Value& value)> visit) const;
  // Visits the elements of a JSON array.
  void ForEachElement(absl::FunctionRef<void(Value)> visit) const;

  std::string_view String() const { return kind_ == Kind::kBytes ? bytes() : JsonString(); }
  int64_t Int() const;
  bool Bool() const;
  double Double() const;  // JSON only
  std::optional<absl::Time> Time() const;
  Quantity ToQuantity() const;
  // The value as compact JSON text. JSON only.
  std::string Json() const;

 private:
  friend class Document;
  enum class Kind : uint8_t { kAbsent, kJson, kBytes, kVarint };

  static Value OfBytes(Document* document, std::string_view bytes);
  template <typename Element>
  static Value OfJson(Document* document, const Element& element);
  void Assign(Document* document, Kind kind, uint64_t first, uint64_t second) {
    document_ = document;
    data_ = {first, second};
    kind_ = kind;
  }
  std::string_view bytes() const { return {std::bit_cast<const char*>(data_[0]), data_[1]}; }
  std::string_view JsonString() const;
  template <typename Visit>
  void ScanProtobuf(Visit visit) const;
  void Fail(std::string_view expected) const;

  Document* document_ = nullptr;
  // A simdjson element, an address and a size, or a number. Opaque so that users of this header
  // need not compile simdjson's.
  std::array<uint64_t, 2> data_ = {};
  Kind kind_ = Kind::kAbsent;
};

class Field : public Value {
 public:
  // Whether this is the field with that protobuf number and JSON name.
  bool Is(int number, std::string_view name) const {
    return number_ != 0 ? number_ == number : name_ == name;
  }
  bool Is(std::string_view name) const { return name_ == name; }

 private:
  friend class Value;
  Field(Value value, int number, std::string_view name)
      : Value(value), name_(name), number_(number) {}

  std::string_view name_;
  int number_;
};

// Parses one object at a time, reusing its buffers. Not thread-safe.
class Document {
 public:
  // JSON nested deeper than this is refused.
  static constexpr int kMaxDepth = 256;

  Document();
  ~Document();

  // `bytes` is JSON text or a bare protobuf message (no "k8s\0" envelope), and must outlive the
  // result. Protobuf is checked only as it is read. DataLoss if malformed; InvalidArgument if it
  // is past a limit.
  absl::StatusOr<Value> Parse(Encoding encoding, std::string_view bytes);

 private:
  friend class Value;
  struct JsonParser;

  std::unique_ptr<JsonParser> json_;
  absl::Status status_;
};

}  // namespace vpa::kube
