#include "capacity/dump.h"

#include <memory>
#include <sstream>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "base/json_writer.h"
#include "base/status.h"
#include "base/text.h"
#include "kube/json_scanner.h"
#include "kube/splitter.h"
#include "yaml-cpp/eventhandler.h"
#include "yaml-cpp/exceptions.h"
#include "yaml-cpp/parser.h"

namespace vpa::capacity {
namespace {

constexpr std::string_view kAdvice = "; expected the output of `kubectl get -o json` or `-o yaml`";

// Takes JSON documents in pieces.
class JsonDump {
 public:
  explicit JsonDump(ObjectVisitor visit) : visit_(visit) {}

  absl::Status Add(std::string_view text) {
    while (true) {
      if (!list_) {
        text = absl::StripLeadingAsciiWhitespace(text);
        // Files that were joined keep their byte order marks.
        if (absl::ConsumePrefix(&text, "\xEF\xBB\xBF")) continue;
        if (text.empty()) return absl::OkStatus();
        if (text[0] != '{') {
          return absl::InvalidArgumentError(
              absl::StrCat("found ", Quoted(text, 20), " where an object should start", kAdvice));
        }
        list_ = kube::ListSplitter::For(kube::Encoding::kJson);
      }
      if (text.empty()) return absl::OkStatus();
      const std::string_view piece = text.substr(0, scanner_.SkipNested(text));
      text.remove_prefix(piece.size());
      if (!has_items_) whole_.append(piece);
      absl::Status status;
      RETURN_IF_ERROR(list_->Add(piece, [&](std::string_view item) {
        has_items_ = true;
        if (status.ok()) status = Take(item);
      }));
      RETURN_IF_ERROR(status);
      if (scanner_.depth() == 0) RETURN_IF_ERROR(EndDocument());
    }
  }

  absl::Status Finish() const {
    if (list_) return absl::DataLossError("it is cut short; dump it again");
    return documents_ > 0 ? absl::OkStatus()
                          : absl::InvalidArgumentError(absl::StrCat("it is empty", kAdvice));
  }

 private:
  absl::Status EndDocument() {
    RETURN_IF_ERROR(has_items_ ? list_->Finish().status() : Take(whole_));
    ++documents_;
    list_.reset();
    whole_.clear();
    has_items_ = false;
    return absl::OkStatus();
  }

  absl::Status Take(std::string_view json) {
    const absl::StatusOr<kube::Value> object = document_.Parse(kube::Encoding::kJson, json);
    ++objects_;
    if (!object.ok()) return WithContext(absl::StrCat("object ", objects_), object.status());
    const std::string_view kind = object->Get("kind").String();
    if (kind.empty()) {
      return absl::InvalidArgumentError(absl::StrCat("object ", objects_, " has no kind", kAdvice));
    }
    const std::string_view api_version = object->Get("apiVersion").String();
    if (visit_(api_version, kind, *object) || !api_version.empty() || kind.ends_with("List"))
      return absl::OkStatus();
    return absl::InvalidArgumentError(
        absl::StrCat("object ", objects_, " has no apiVersion", kAdvice));
  }

  const ObjectVisitor visit_;
  kube::Document document_;
  kube::JsonScanner scanner_;
  std::unique_ptr<kube::ListSplitter> list_;  // while inside a document
  std::string whole_;                         // the document, until it proves to be a list
  bool has_items_ = false;
  int64_t documents_ = 0;
  int64_t objects_ = 0;
};

// Turns the parser's events into JSON, which spares building its tree.
class YamlToJson : public YAML::EventHandler {
 public:
  std::string Take() { return std::exchange(json_, {}).Take(); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override {
    if (open_.empty()) return;  // an empty document
    if (TakeKeyTurn()) throw YAML::ParserException(mark, "a key is empty");
    json_.Null();
  }
  // kubectl writes none, and they can blow a small file up.
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override {
    throw YAML::ParserException(mark, "aliases are not supported");
  }
  void OnScalar(const YAML::Mark& /*mark*/, const std::string& tag, YAML::anchor_t /*anchor*/,
                const std::string& text) override {
    const bool plain = tag == "?";
    if (int64_t number = 0; TakeKeyTurn()) {
      json_.Key(text);
    } else if (plain && (text == "true" || text == "false")) {
      json_.Bool(text == "true");
    } else if (plain && absl::SimpleAtoi(text, &number)) {
      json_.Int(number);
    } else {
      json_.String(text);
    }
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/,
                       YAML::anchor_t /*anchor*/, YAML::EmitterStyle::value /*style*/) override {
    Open(mark, Next::kElement).BeginArray();
  }
  void OnSequenceEnd() override {
    open_.pop_back();
    json_.EndArray();
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {
    Open(mark, Next::kKey).BeginObject();
  }
  void OnMapEnd() override {
    open_.pop_back();
    json_.EndObject();
  }

 private:
  enum class Next : uint8_t { kElement, kKey, kValue };

  // Whether the node that begins now is a key.
  bool TakeKeyTurn() {
    if (open_.empty() || open_.back() == Next::kElement) return false;
    const bool key = open_.back() == Next::kKey;
    open_.back() = key ? Next::kValue : Next::kKey;
    return key;
  }

  JsonWriter& Open(const YAML::Mark& mark, Next next) {
    if (TakeKeyTurn()) throw YAML::ParserException(mark, "a key is not plain text");
    if (std::ssize(open_) >= kube::Document::kMaxDepth) {
      throw YAML::ParserException(mark, "it nests too deeply");
    }
    open_.push_back(next);
    return json_;
  }

  JsonWriter json_;
  std::vector<Next> open_;
};

absl::Status ReadYaml(std::string text, JsonDump& dump) {
  std::istringstream stream(std::move(text));
  try {
    YAML::Parser parser(stream);
    YamlToJson converter;
    // The parser can stall on stray punctuation, giving empty documents without end.
    constexpr int kMaxEmptyDocuments = 1000;
    for (int empty = 0; parser.HandleNextDocument(converter);) {
      const std::string json = converter.Take();
      empty = json.empty() ? empty + 1 : 0;
      if (empty > kMaxEmptyDocuments) {
        return absl::InvalidArgumentError(absl::StrCat("it is not YAML", kAdvice));
      }
      RETURN_IF_ERROR(dump.Add(json));
    }
  } catch (const YAML::Exception& error) {
    return absl::InvalidArgumentError(
        absl::StrFormat("line %d: %s%s", error.mark.line + 1, error.msg, kAdvice));
  }
  return dump.Finish();
}

}  // namespace

absl::Status ReadDump(TextSource source, Inventory& inventory) {
  return ReadDump(source,
                  [&](std::string_view api_version, std::string_view kind, kube::Value object) {
                    const Source* known = FindSource(api_version, kind);
                    if (known == nullptr) return false;
                    inventory.MarkListed(known->id);
                    inventory.PutOrNote(known->id, object);
                    return true;
                  });
}

absl::Status ReadDump(TextSource source, ObjectVisitor visit) {
  JsonDump dump(visit);
  std::string text;
  for (bool more = true; more;) {
    ASSIGN_OR_RETURN(more, source(text));
    if (absl::StripLeadingAsciiWhitespace(text).starts_with('{')) {
      while (true) {
        RETURN_IF_ERROR(dump.Add(text));
        if (!more) return dump.Finish();
        text.clear();
        ASSIGN_OR_RETURN(more, source(text));
      }
    }
    if (text.size() > kMaxYamlBytes) {
      return absl::InvalidArgumentError(
          absl::StrCat("YAML is limited to ", kMaxYamlBytes >> 20,
                       " MiB; dump with -o json, which has no limit"));
    }
  }
  return ReadYaml(std::move(text), dump);
}

}  // namespace vpa::capacity
