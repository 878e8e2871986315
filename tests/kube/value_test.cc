#include "kube/value.h"

#include <functional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "kube/object_meta.h"
#include "tests/kube/protobuf_text.h"
#include "tests/net/harness.h"

namespace vpa::kube {
namespace {

using enum absl::StatusCode;
using net::Is;
using pb::Bytes;

TEST(ObjectMetaTest, ReadsTheSameFromEitherEncoding) {
  const std::string json = R"({"metadata":{"name":"web","namespace":"shop","uid":"u",
      "resourceVersion":"7","generation":3,"creationTimestamp":"1970-01-02T00:00:01Z",
      "labels":{"a":"1","b":""},"annotations":{"note":"\u00e9"},"ownerReferences":[{"name":"no"},
      {"apiVersion":"apps/v1","kind":"ReplicaSet","name":"rs","controller":true}]}})";
  const std::string protobuf = Bytes(
      1,
      Bytes(1, "web") + Bytes(3, "shop") + Bytes(5, "u") + Bytes(6, "7") + pb::Int(7, 3) +
          Bytes(8, pb::Int(1, 86401)) + Bytes(11, Bytes(1, "a") + Bytes(2, "1")) +
          Bytes(11, Bytes(1, "b")) + Bytes(12, Bytes(1, "note") + Bytes(2, "é")) +
          Bytes(13, Bytes(3, "no")) + pb::Varint(99 << 3 | 5) + "four" +
          Bytes(13, Bytes(1, "ReplicaSet") + Bytes(3, "rs") + Bytes(5, "apps/v1") + pb::Int(6, 1)));
  for (const auto& [encoding, bytes] :
       {std::pair(Encoding::kJson, json), std::pair(Encoding::kProtobuf, protobuf)}) {
    Document document;
    const Value object = document.Parse(encoding, bytes).value();
    const ObjectMeta meta = ObjectMeta::Of(object);
    EXPECT_EQ(absl::StrCat(meta.ns, "/", meta.name, meta.Uid(), meta.ResourceVersion()),
              "shop/webu7");
    EXPECT_EQ(meta.Generation(), 3);
    EXPECT_EQ(meta.Created(), absl::FromUnixSeconds(86401));
    EXPECT_THAT(meta.Controller(),
                testing::Optional(testing::FieldsAre("apps/v1", "ReplicaSet", "rs")));
    EXPECT_EQ(meta.Annotation("note"), "é");
    std::string labels;
    meta.ForEachLabel(
        [&](auto key, auto value) { absl::StrAppend(&labels, key, "=", value, ";"); });
    EXPECT_EQ(labels, "a=1;b=;");
    EXPECT_EQ(object.status(), absl::OkStatus());
  }
}

TEST(ValueTest, AbsentAndNullReadAsZero) {
  Document document;
  const Value object = document.Parse(Encoding::kJson, R"({"null":null})").value();
  for (const Value value : {object.Get("null"), object.Get("missing").Get("deeper"), Value()}) {
    EXPECT_FALSE(value.present());
    EXPECT_EQ(value.String(), "");
    EXPECT_EQ(value.Int(), 0);
    EXPECT_EQ(value.Time(), std::nullopt);
    EXPECT_TRUE(value.ToQuantity().IsZero());
    value.ForEachField([](const Field&) { ADD_FAILURE(); });
    EXPECT_EQ(value.status(), absl::OkStatus());
  }
}

TEST(ValueTest, ReadsOtherSpellings) {
  Document document;
  EXPECT_EQ(document.Parse(Encoding::kJson, R"("1970-01-01T01:00:02.5+01:00")")->Time(),
            absl::FromUnixMillis(2500));
  EXPECT_EQ(document.Parse(Encoding::kJson, "0.25")->ToQuantity().Milli(), 250);
  EXPECT_EQ(document.Parse(Encoding::kProtobuf, Bytes(1, "2Ki"))->ToQuantity().Units(), 2048);
}

TEST(ValueTest, AWrongTypeSetsTheStatusUntilTheNextParse) {
  const std::pair<const char*, std::function<void(Value)>> kCases[] = {
      {"1", &Value::String},
      {R"("1")", &Value::Int},
      {"1.5", &Value::Int},
      {"0", &Value::Bool},
      {R"("2026-02-30T00:00:00Z")", &Value::Time},
      {R"("infinite-future")", &Value::Time},
      {R"("1K")", &Value::ToQuantity},
      {"[]", [](Value value) { value.Get("a"); }},
  };
  Document document;
  for (const auto& [json, read] : kCases) {
    const Value value = document.Parse(Encoding::kJson, json).value();
    EXPECT_EQ(value.status(), absl::OkStatus());
    read(value);
    EXPECT_THAT(value.status(), Is(kInvalidArgument)) << json;
  }
}

TEST(ValueTest, TellsCorruptionFromLimits) {
  Document document;
  EXPECT_THAT(document.Parse(Encoding::kJson, R"({"a":})").status(), Is(kDataLoss));
  EXPECT_THAT(
      document.Parse(Encoding::kJson, std::string(300, '[') + std::string(300, ']')).status(),
      Is(kInvalidArgument, "deeper than 256"));
  EXPECT_THAT(document.Parse(Encoding::kJson, "[100000000000000000000]").status(),
              Is(kInvalidArgument));
  const std::string cut = Bytes(1, "name").substr(0, 4);
  const Value value = document.Parse(Encoding::kProtobuf, cut).value();
  EXPECT_EQ(value.Get(1, "").String(), "");
  EXPECT_THAT(value.status(), Is(kDataLoss));
}

}  // namespace
}  // namespace vpa::kube
