#include "kube/splitter.h"

#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kube/wire.h"
#include "tests/kube/protobuf_text.h"
#include "tests/net/harness.h"

namespace vpa::kube {
namespace {

using enum absl::StatusCode;
using enum Encoding;
using net::Is;
using pb::Bytes;
using Objects = std::vector<std::string>;

// Passes `stream` in chunks of random sizes up to `longest`.
template <typename Splitter>
absl::Status Pour(Splitter& splitter, std::string_view stream, size_t longest, Objects& objects) {
  std::mt19937 random(stream.size());
  absl::Status status;
  while (!stream.empty() && status.ok()) {
    const std::string chunk(stream.substr(0, 1 + random() % longest));
    stream.remove_prefix(chunk.size());
    status = splitter.Add(chunk, [&](std::string_view object) { objects.emplace_back(object); });
  }
  return status;
}

absl::StatusOr<ListMeta> Split(Encoding encoding, std::string_view stream, size_t longest = 1 << 20,
                               Objects* objects = nullptr) {
  Objects ignored;
  const auto splitter = ListSplitter::For(encoding);
  const absl::Status status = Pour(*splitter, stream, longest, objects ? *objects : ignored);
  return status.ok() ? splitter->Finish() : status;
}

// An object whose strings are full of what could be taken for structure.
std::string RandomObject(std::mt19937& random, int depth = 0) {
  constexpr std::string_view kPieces[] = {
      "}", "{", "]", "[", ",", "plain text of some length", R"(\")", R"(\\)"};
  const size_t kinds = random() % 2 == 0 ? 6 : 8;
  Objects fields(random() % 4);
  for (std::string& field : fields) {
    field = "\"";
    for (size_t n = random() % 20; n > 0; --n) field += kPieces[random() % kinds];
    absl::StrAppend(&field, "\":[", depth < 3 ? RandomObject(random, depth + 1) : "1", "]");
  }
  return absl::StrCat("{", absl::StrJoin(fields, ","), "}");
}

std::string JsonList(const Objects& items) {
  return absl::StrCat(R"( {"other":{"items":[{}]},"x\"items":[{}], "items" : [ )",
                      absl::StrJoin(items, " ,\n"),
                      R"(],"metadata":{"resourceVersion":"7","continue":"more"}})");
}

std::string ProtobufList(const Objects& items) {
  std::string raw = Bytes(1, Bytes(2, "7") + Bytes(3, "more")) + pb::Int(9, 300);
  for (const std::string& item : items) raw += Bytes(2, item);
  return pb::Envelope("PodList", raw);
}

TEST(SplitterTest, AnyChunkingGivesTheSameObjects) {
  std::mt19937 random(1);
  for (int round = 0; round < 60; ++round) {
    Objects items(random() % 6);
    std::string frames;
    for (std::string& item : items) frames += pb::Framed(item = RandomObject(random));
    for (const size_t longest : {1, 7, 200, 100'000}) {
      for (const auto& [encoding, list, watch] :
           {std::tuple(kJson, JsonList(items), absl::StrJoin(items, "\n")),
            std::tuple(kProtobuf, ProtobufList(items) + Bytes(3, "") + Bytes(4, ""), frames)}) {
        Objects listed;
        EXPECT_THAT(Split(encoding, list, longest, &listed).value(),
                    testing::FieldsAre("7", "more"));
        EXPECT_EQ(listed, items);
        Objects watched;
        const auto splitter = WatchSplitter::For(encoding);
        EXPECT_EQ(Pour(*splitter, watch, longest, watched), absl::OkStatus());
        EXPECT_FALSE(splitter->mid_frame());
        EXPECT_EQ(watched, items);
      }
    }
  }
}

TEST(SplitterTest, AnObjectWithinAChunkIsNotCopied) {
  for (const auto& [encoding, list] :
       {std::pair(kJson, JsonList({"{ }"})), std::pair(kProtobuf, ProtobufList({"{ }"}))}) {
    const char* found = nullptr;
    ASSERT_TRUE(
        ListSplitter::For(encoding)->Add(list, [&](auto item) { found = item.data(); }).ok());
    EXPECT_EQ(found, &list[list.find("{ }")]);
  }
}

TEST(SplitterTest, NoPrefixOfAListIsAList) {
  const Objects items = {R"({"a":"]}"})", "{}", "{}"};
  for (const auto& [encoding, list] :
       {std::pair(kJson, JsonList(items)), std::pair(kProtobuf, ProtobufList(items))}) {
    for (size_t size = 0; size < list.size(); ++size) {
      EXPECT_THAT(Split(encoding, list.substr(0, size)).status(), Is(kDataLoss)) << size;
    }
  }
}

TEST(SplitterTest, AcceptsEachSpellingOfAnEmptyList) {
  for (const char* json :
       {R"({"items":[]})", R"({"kind":"PodList"})", R"({"kind":"List","items":null})"}) {
    EXPECT_EQ(Split(kJson, json).status(), absl::OkStatus()) << json;
  }
  EXPECT_EQ(Split(kProtobuf, pb::Envelope("PodList", "")).status(), absl::OkStatus());
}

TEST(SplitterTest, RefusesWhatIsNotAList) {
  for (const char* json :
       {"{}", "[]", "null", "<html>", R"({"kind":"Status","code":500})",
        R"({"kind":"Pod","items":[]})", R"({"kind":"PodList","items":{}})", R"({"items":[1]})",
        R"({"items":[{},]})", R"({"items":[{}{}]})", R"({"items":[,{}]})",
        R"({"items":[],"items":[]})", R"({"items":[]}{})", R"({"items":[]]})",
        R"({"items":[],"metadata":{"continue":1}})", R"({"kind":"PodList","it\u0065ms":[{}]})"}) {
    EXPECT_THAT(Split(kJson, json).status(), Is(kDataLoss)) << json;
  }
  for (const std::string& bytes :
       {std::string(R"({"items":[]})"), pb::Envelope("Status", Bytes(2, "Failure")),
        pb::Envelope("PodList", "") + Bytes(3, "gzip"), pb::Envelope("PodList", "") + Bytes(2, ""),
        pb::Envelope("PodList", "\x12\x05") + "12345", pb::Envelope("PodList", pb::Int(2, 1)),
        pb::Envelope("PodList", std::string(20, '\xff')),
        pb::Envelope("PodList", std::string(4, '\0'))}) {
    EXPECT_THAT(Split(kProtobuf, bytes).status(), Is(kDataLoss)) << testing::PrintToString(bytes);
  }
}

TEST(SplitterTest, RefusesPastItsLimitsWithoutWaitingForTheEnd) {
  const std::string huge(kMaxObjectBytes + 1, 'x');
  Objects objects;
  EXPECT_THAT(Split(kJson, R"({"items":[{")" + huge).status(), Is(kDataLoss, "16 MiB"));
  EXPECT_THAT(Split(kJson, R"({")" + huge).status(), Is(kDataLoss, "1 MiB"));
  EXPECT_THAT(Split(kProtobuf, ProtobufList({huge}).substr(0, 100)).status(),
              Is(kDataLoss, "16 MiB"));
  EXPECT_THAT(Pour(*WatchSplitter::For(kProtobuf), "\x7f\xff\xff\xff", 4, objects),
              Is(kDataLoss, "16 MiB"));
}

TEST(WatchEventTest, ReadsProtobuf) {
  Document document;
  const std::string deleted = pb::Event("DELETED", "Pod", Bytes(1, Bytes(6, "12")));
  const WatchEvent event = WatchEvent::Parse(document, kProtobuf, deleted).value();
  EXPECT_EQ(event.type, WatchEvent::Type::kDelete);
  EXPECT_EQ(event.resource_version, "12");
  const std::string error = pb::Event("ERROR", "Status", Bytes(3, "too old") + pb::Int(6, 410));
  EXPECT_THAT(WatchEvent::Parse(document, kProtobuf, error).status(), Is(kOutOfRange, "too old"));
}

TEST(WatchEventTest, ErrorsKeepTheirMeaningAndNonsenseIsDataLoss) {
  const std::pair<const char*, absl::StatusCode> kCases[] = {
      {R"({"type":"ERROR","object":{"code":429}})", kResourceExhausted},
      {R"({"type":"ERROR","object":{"code":200}})", kUnavailable},
      {R"({"type":"ERROR","object":{"code":504,
           "details":{"causes":[{"reason":"ResourceVersionTooLarge"}]}}})",
       kOutOfRange},
      {R"({"type":"ADDED"})", kDataLoss},
      {R"({"type":"NEW","object":{"metadata":{"resourceVersion":"1"}}})", kDataLoss},
      {R"({"type":})", kDataLoss},
  };
  Document document;
  for (const auto& [json, code] : kCases) {
    EXPECT_THAT(WatchEvent::Parse(document, kJson, json).status(), Is(code)) << json;
  }
}

}  // namespace
}  // namespace vpa::kube
