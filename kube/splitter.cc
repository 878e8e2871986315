#include "kube/splitter.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "kube/json_scanner.h"
#include "kube/wire.h"

namespace vpa::kube {
namespace {

absl::Status TooLarge(std::string_view what, size_t limit) {
  return absl::DataLossError(
      absl::StrCat(what, " in the reply is larger than the limit of ", limit >> 20, " MiB"));
}

absl::Status NotAList(std::string_view why) {
  return absl::DataLossError(absl::StrCat("the reply is not a whole list: ", OneLine(why)));
}

absl::Status CheckKind(std::string_view kind) {
  if (kind.empty() || kind.ends_with("List")) return absl::OkStatus();
  return NotAList(absl::StrCat("its kind is ", kind));
}

ListMeta ReadListMeta(Value metadata) {
  return {.resource_version = std::string(metadata.Get(2, "resourceVersion").String()),
          .continue_token = std::string(metadata.Get(3, "continue").String())};
}

// Joins the pieces of one object.
class Joiner {
 public:
  size_t size() const { return held_.size(); }

  // Adds the first `count` bytes of `chunk`, which it consumes.
  void Add(std::string_view& chunk, size_t count, bool last, ObjectSink sink) {
    const std::string_view piece = chunk.substr(0, count);
    chunk.remove_prefix(count);
    if (last && held_.empty()) return sink(piece);
    held_.append(piece);
    if (!last) return;
    sink(held_);
    held_.clear();
    if (held_.capacity() > kMaxIdleBytes) held_.shrink_to_fit();
  }

  // Adds what `chunk` has of an object of `total` bytes. True if that completes it.
  bool AddUpTo(size_t total, std::string_view& chunk, ObjectSink sink) {
    const size_t missing = total - held_.size();
    const bool last = missing <= chunk.size();
    Add(chunk, std::min(missing, chunk.size()), last, sink);
    return last;
  }

 private:
  static constexpr size_t kMaxIdleBytes = size_t{32} << 10;

  std::string held_;
};

// Reads JSON objects, each from its opening brace.
class JsonObjectReader {
 public:
  bool inside() const { return scanner_.depth() > 0; }

  // Consumes `chunk` up to the object's end.
  absl::Status Read(std::string_view& chunk, ObjectSink sink) {
    const size_t count = scanner_.SkipNested(chunk);
    if (joiner_.size() + count > kMaxObjectBytes) return TooLarge("an object", kMaxObjectBytes);
    joiner_.Add(chunk, count, !inside(), sink);
    return absl::OkStatus();
  }

 private:
  JsonScanner scanner_;
  Joiner joiner_;
};

// Takes the elements out of the top-level "items" and keeps the rest, which a real parser checks.
class JsonListSplitter : public ListSplitter {
 public:
  absl::Status Add(std::string_view chunk, ObjectSink sink) override {
    while (!chunk.empty()) {
      if (item_.inside()) {
        RETURN_IF_ERROR(item_.Read(chunk, sink));
      } else if (chunk[0] == '{' && (place_ == Place::kFirst || place_ == Place::kAfterComma)) {
        place_ = Place::kAfterItem;
        RETURN_IF_ERROR(item_.Read(chunk, sink));
      } else {
        RETURN_IF_ERROR(place_ == Place::kOutside ? AddToHeader(chunk[0]) : Separate(chunk[0]));
        chunk.remove_prefix(1);
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<ListMeta> Finish() override {
    if (scanner_.depth() != 0) return NotAList("it is cut short");
    Document document;
    const absl::StatusOr<Value> list = document.Parse(Encoding::kJson, header_);
    if (!list.ok()) return NotAList(list.status().message());
    const std::string_view kind = list->Get("kind").String();
    RETURN_IF_ERROR(CheckKind(kind));
    bool missed = false;  // as under a key written with escapes
    list->Get("items").ForEachElement([&](Value) { missed = true; });
    ListMeta meta = ReadListMeta(list->Get("metadata"));
    if (!list->status().ok()) return NotAList(list->status().message());
    if (missed || (kind.empty() && !has_items_)) return NotAList("it has no items");
    return meta;
  }

 private:
  enum class Place : uint8_t { kOutside, kFirst, kAfterItem, kAfterComma };

  absl::Status AddToHeader(char c) {
    if (scanner_.depth() == 0 && c != '{' && !IsJsonSpace(c)) {
      return NotAList("it is not a JSON object");
    }
    if (header_.size() >= kMaxListHeaderBytes) return TooLarge("metadata", kMaxListHeaderBytes);
    if (c == '[' && scanner_.depth() == 1 && !scanner_.in_string() && FollowsItemsKey()) {
      if (std::exchange(has_items_, true)) return NotAList("it has items twice");
      place_ = Place::kFirst;
    }
    header_.push_back(c);
    scanner_.Step(c);
    return absl::OkStatus();
  }

  bool FollowsItemsKey() const {
    std::string_view text = absl::StripTrailingAsciiWhitespace(header_);
    if (!absl::ConsumeSuffix(&text, ":")) return false;
    text = absl::StripTrailingAsciiWhitespace(text);
    return absl::ConsumeSuffix(&text, R"("items")") && !text.ends_with('\\');
  }

  absl::Status Separate(char c) {
    if (c == ',' && place_ == Place::kAfterItem) {
      place_ = Place::kAfterComma;
    } else if (c == ']' && place_ != Place::kAfterComma) {
      place_ = Place::kOutside;
      return AddToHeader(c);
    } else if (!IsJsonSpace(c)) {
      return NotAList("its items are not objects with commas between them");
    }
    return absl::OkStatus();
  }

  std::string header_;
  JsonScanner scanner_;  // of header_
  JsonObjectReader item_;
  Place place_ = Place::kOutside;
  bool has_items_ = false;
};

// Walks the fields of the envelope, and within its `raw` those of the list.
class ProtobufListSplitter : public ListSplitter {
 public:
  absl::Status Add(std::string_view chunk, ObjectSink sink) override {
    // A field of no bytes is complete without any further input.
    while (!chunk.empty() || (state_ == State::kPayload && length_ == 0)) {
      const size_t before = chunk.size();
      if (state_ == State::kMagic) {
        if (chunk[0] != kProtobufMagic[offset_]) return NotAList("it is not protobuf");
        chunk.remove_prefix(1);
        if (++offset_ == kProtobufMagic.size()) state_ = State::kTag;
      } else if (state_ == State::kPayload) {
        absl::Status status;
        if (joiner_.AddUpTo(length_, chunk,
                            [&](std::string_view bytes) { status = OnField(bytes, sink); })) {
          state_ = State::kTag;
        }
        offset_ += before - chunk.size();
        RETURN_IF_ERROR(status);
      } else {
        RETURN_IF_ERROR(AddToVarint(static_cast<uint8_t>(chunk[0])));
        chunk.remove_prefix(1);
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<ListMeta> Finish() override {
    if (state_ != State::kTag || shift_ != 0 || !list_end_ || offset_ < *list_end_) {
      return NotAList("it is cut short");
    }
    return std::move(meta_);
  }

 private:
  enum class State : uint8_t { kMagic, kTag, kLength, kNumber, kPayload };
  // A field's number, then three bits for its wire type.
  static constexpr uint64_t kFirstMessage = 1 << 3 | 2;
  static constexpr uint64_t kSecondMessage = 2 << 3 | 2;
  static constexpr uint64_t kThirdMessage = 3 << 3 | 2;

  absl::Status AddToVarint(uint8_t byte) {
    if (state_ == State::kTag && shift_ == 0) in_list_ = list_end_ && offset_ < *list_end_;
    if (shift_ > 63 || (in_list_ && offset_ >= *list_end_)) return Malformed();
    ++offset_;
    varint_ |= uint64_t{byte & 0x7FU} << shift_;
    shift_ += 7;
    if (byte >= 0x80) return absl::OkStatus();
    shift_ = 0;
    const uint64_t value = std::exchange(varint_, 0);
    if (state_ == State::kTag) return OnTag(value);
    if (state_ == State::kLength) return OnLength(value);
    state_ = State::kTag;
    return absl::OkStatus();
  }

  absl::Status OnTag(uint64_t tag) {
    tag_ = tag;
    const uint64_t wire_type = tag & 7;
    if (wire_type == 2 && tag >> 3 != 0) {
      state_ = State::kLength;
      return absl::OkStatus();
    }
    if (tag >> 3 <= 2) return Malformed();  // those are messages
    if (wire_type == 1 || wire_type == 5) return OnLength(wire_type == 1 ? 8 : 4);
    state_ = State::kNumber;
    return wire_type == 0 ? absl::OkStatus() : Malformed();
  }

  absl::Status OnLength(uint64_t length) {
    if (!in_list_ && tag_ == kSecondMessage) {
      if (list_end_ || length > UINT64_MAX - offset_) return Malformed();
      list_end_ = offset_ + length;
      state_ = State::kTag;
      return absl::OkStatus();
    }
    if (in_list_ && length > *list_end_ - offset_) return Malformed();
    if (tag_ == kSecondMessage) {
      if (length > kMaxObjectBytes) return TooLarge("an object", kMaxObjectBytes);
    } else if (length > kMaxListHeaderBytes) {
      return TooLarge("metadata", kMaxListHeaderBytes);
    }
    length_ = length;
    state_ = State::kPayload;
    return absl::OkStatus();
  }

  absl::Status OnField(std::string_view bytes, ObjectSink sink) {
    if (tag_ == kSecondMessage) {
      sink(bytes);
    } else if (tag_ == kFirstMessage) {
      Document document;
      ASSIGN_OR_RETURN(const Value message, document.Parse(Encoding::kProtobuf, bytes));
      if (in_list_) meta_ = ReadListMeta(message);
      if (!in_list_) RETURN_IF_ERROR(CheckKind(message.Get(2, "kind").String()));
      if (!message.status().ok()) return Malformed();
    } else if (tag_ == kThirdMessage && !in_list_ && !bytes.empty()) {
      return NotAList("it is compressed");
    }
    return absl::OkStatus();
  }

  static absl::Status Malformed() { return NotAList("its protobuf is malformed"); }

  State state_ = State::kMagic;
  uint64_t offset_ = 0;               // bytes consumed
  std::optional<uint64_t> list_end_;  // the offset at which `raw` ends
  uint64_t varint_ = 0;
  int shift_ = 0;
  // The field being read.
  bool in_list_ = false;
  uint64_t tag_ = 0;
  size_t length_ = 0;
  Joiner joiner_;
  ListMeta meta_;
};

class JsonWatchSplitter : public WatchSplitter {
 public:
  absl::Status Add(std::string_view chunk, ObjectSink sink) override {
    while (!chunk.empty()) {
      if (event_.inside() || chunk[0] == '{') {
        RETURN_IF_ERROR(event_.Read(chunk, sink));
      } else if (IsJsonSpace(chunk[0])) {
        chunk.remove_prefix(1);
      } else {
        return absl::DataLossError("the watch sent something other than a JSON object");
      }
    }
    return absl::OkStatus();
  }

  bool mid_frame() const override { return event_.inside(); }

 private:
  JsonObjectReader event_;
};

// Each frame follows its length, in four bytes, big-endian.
class ProtobufWatchSplitter : public WatchSplitter {
 public:
  absl::Status Add(std::string_view chunk, ObjectSink sink) override {
    for (;;) {
      for (; length_bytes_ < 4; ++length_bytes_) {
        if (chunk.empty()) return absl::OkStatus();
        length_ = length_ << 8 | static_cast<uint8_t>(chunk[0]);
        chunk.remove_prefix(1);
      }
      if (length_ > kMaxObjectBytes) return TooLarge("an object", kMaxObjectBytes);
      if (!joiner_.AddUpTo(length_, chunk, sink)) return absl::OkStatus();
      length_bytes_ = 0;
    }
  }

  bool mid_frame() const override { return length_bytes_ > 0; }

 private:
  int length_bytes_ = 0;
  uint32_t length_ = 0;
  Joiner joiner_;
};

}  // namespace

std::unique_ptr<ListSplitter> ListSplitter::For(Encoding encoding) {
  if (encoding == Encoding::kJson) return std::make_unique<JsonListSplitter>();
  return std::make_unique<ProtobufListSplitter>();
}

std::unique_ptr<WatchSplitter> WatchSplitter::For(Encoding encoding) {
  if (encoding == Encoding::kJson) return std::make_unique<JsonWatchSplitter>();
  return std::make_unique<ProtobufWatchSplitter>();
}

}  // namespace vpa::kube
