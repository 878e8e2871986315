#include "kube/selector.h"

#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"
#include "kube/selector_index.h"
#include "tests/kube/protobuf_text.h"

namespace vpa::kube {
namespace {

const Labels& Web() {
  static const Labels kLabels({{"app", "web"}, {"x.io/n", "5"}, {"empty", ""}});
  return kLabels;
}

// Terms, and whether Web() matches them.
const struct {
  std::string_view text;
  bool matches;
} kTerms[] = {
    {"app=web", true},
    {" app == web ", true},
    {"app=db", false},
    {"app!=db", true},
    {"tier!=db", true},
    {"app!=web", false},
    {"app in (db, web)", true},
    {"tier in (a)", false},
    {"app notin (web)", false},
    {"tier notin (a,b)", true},
    {"app", true},
    {"!app", false},
    {"!tier", true},
    {"empty=", true},
    {"tier=", false},
    {"x.io/n>4", true},
    {"x.io/n<5", false},
    {"app>1", false},
    {"empty in (,a)", true},
};

TEST(SelectorTest, EveryOperatorMatchesAsDocumented) {
  for (const auto& c : kTerms)
    EXPECT_EQ(Selector::Parse(c.text)->Matches(Web()), c.matches) << c.text;
  EXPECT_TRUE(Selector::Parse("")->Matches(Web()));
}

TEST(SelectorTest, AnyConjunctionSurvivesPrinting) {
  std::mt19937 random(1);
  for (int i = 0; i < 500; ++i) {
    std::vector<std::string_view> terms(1 + random() % 3);
    bool matches = true;
    for (std::string_view& term : terms) {
      const auto& chosen = kTerms[random() % std::size(kTerms)];
      term = chosen.text;
      matches &= chosen.matches;
    }
    const std::string printed = Selector::Parse(absl::StrJoin(terms, ",")).value().ToString();
    const Selector reread = Selector::Parse(printed).value();
    EXPECT_EQ(reread.ToString(), printed);
    EXPECT_EQ(reread.Matches(Web()), matches) << printed;
  }
}

TEST(SelectorTest, RefusesMalformedText) {
  for (const char* text : {",", "a,", "=b", "a=b=c", "a b", "a in", "a in (b", "a>b", "-a", "a=b-",
                           "A.io/b", "a/b/c", "!a=b"}) {
    EXPECT_FALSE(Selector::Parse(text).ok()) << text;
  }
  EXPECT_TRUE(Selector::Parse(std::string(63, 'a')).ok());
  EXPECT_FALSE(Selector::Parse(std::string(64, 'a')).ok());
}

absl::StatusOr<std::string> Read(Encoding encoding, const std::string& bytes) {
  Document document;
  const absl::StatusOr<Selector> selector = Selector::Read(document.Parse(encoding, bytes).value());
  if (!selector.ok()) return selector.status();
  return selector->ToString();
}

TEST(SelectorTest, ReadsAnObjectInEitherEncoding) {
  using pb::Bytes;
  EXPECT_EQ(*Read(Encoding::kJson, R"({"matchLabels":{"a":"b"},"matchExpressions":[
                {"key":"c","operator":"NotIn","values":["e","d"]}]})"),
            "a=b,c notin (d,e)");
  EXPECT_EQ(*Read(Encoding::kProtobuf,
                  Bytes(1, Bytes(1, "a") + Bytes(2, "b")) +
                      Bytes(2, Bytes(1, "c") + Bytes(2, "NotIn") + Bytes(3, "e") + Bytes(3, "d"))),
            "a=b,c notin (d,e)");
  for (const char* rest : {R"("In")", R"("Exists","values":["a"])", R"("Like","values":["a"])"}) {
    EXPECT_FALSE(Read(Encoding::kJson,
                      absl::StrCat(R"({"matchExpressions":[{"key":"k","operator":)", rest, "}]}"))
                     .ok());
  }
}

TEST(SelectorTest, OnlySingleValuesAreRequiredLabels) {
  std::string required;
  Selector::Parse("a=1,b in (1,2),c!=3,d")->ForEachRequiredLabel([&](auto key, auto value) {
    absl::StrAppend(&required, key, value);
  });
  EXPECT_EQ(required, "a1");
}

TEST(SelectorIndexTest, OffersFewCandidatesWhateverTheOperator) {
  for (const std::string_view form :
       {"tier=web,app=a$0", "app in (a$0,b$0),tier", "tier!=db,own/a$0", "own/a$0>1"}) {
    SCOPED_TRACE(form);
    const auto selector = [&](int id) {
      return Selector::Parse(absl::StrReplaceAll(form, {{"$0", absl::StrCat(id)}})).value();
    };
    SelectorIndex<int> index;
    for (int id = 0; id < 100; ++id) index.Add(id, selector(id));
    const auto candidates = [&] {
      std::vector<int> ids;
      index.ForEachCandidate(Labels({{"tier", "web"}, {"app", "a7"}, {"own/a7", "2"}}),
                             [&](int id) { ids.push_back(id); });
      return ids;
    };
    EXPECT_EQ(std::ranges::count(candidates(), 7), 1);
    EXPECT_LE(candidates().size(), 2);
    index.Remove(7, selector(7));
    EXPECT_EQ(std::ranges::count(candidates(), 7), 0);
  }
}

TEST(LabelsTest, IntersectsByKeyAndValueInAnyOrder) {
  EXPECT_EQ(Web().Intersect(Labels({{"empty", ""}, {"x.io/n", "6"}, {"app", "web"}})),
            Labels({{"empty", ""}, {"app", "web"}}));
}

}  // namespace
}  // namespace vpa::kube
