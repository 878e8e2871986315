#include "gitops/yaml_edit.h"

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "base/status.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace vpa::gitops {
namespace {

using ::testing::HasSubstr;
using Edits = std::vector<std::pair<std::string, Json>>;

absl::StatusOr<std::string> Edited(const std::string& text, const Edits& edits) {
  Json patch;
  for (const auto& [path, value] : edits)
    RETURN_IF_ERROR(AddToPatch(patch, absl::StrSplit(path, '.'), value));
  ASSIGN_OR_RETURN(const Tree tree, ParseYaml(text));
  return EditYaml(text, *tree, patch);
}

TEST(EditYamlTest, ChangesOnlyWhatIsAsked) {
  const struct {
    std::string name, text;
    Edits edits;
    std::string want;
  } kCases[] = {
      {"quotes and comments",
       "a: '1' # é\nb:   \"2\"\nc: 3\t# d\n",
       {{"0.a", "5m"}, {"0.b", "6"}, {"0.c", "7"}},
       "a: '5m' # é\nb:   \"6\"\nc: 7\t# d\n"},
      {"a string stays one", "a: 500m\n", {{"0.a", "1"}}, "a: \"1\"\n"},
      {"tag", "a: !!str 1\n", {{"0.a", "2"}}, "a: !!str 2\n"},
      {"second document",
       "---\na: 1\n...\n---\n# x\n---\na: 1\n",
       {{"2.a", "2"}},
       "---\na: 1\n...\n---\n# x\n---\na: 2\n"},
      {"new keys in the file's indentation",
       "a:\n    b: 1\n\n# c\nc: 1",
       {{"0.a.d.e", "1Gi"}, {"0.f", "2"}},
       "a:\n    b: 1\n    d:\n        e: 1Gi\n\n# c\nc: 1\nf: \"2\""},
      {"after a list level with its key",
       "- a:\n  - x\n- b\n",
       {{"0.0.c", "1m"}},
       "- a:\n  - x\n  c: 1m\n- b\n"},
      {"after a literal", "a: |\n  x\n\n  # y\n", {{"0.b", "1m"}}, "a: |\n  x\n\n  # y\nb: 1m\n"},
      {"empty map",
       "r: {} # none\n  # cpu: 1\n",
       {{"0.r.limits.cpu", "1m"}},
       "r: # none\n  limits:\n    cpu: 1m\n  # cpu: 1\n"},
      {"nulls",
       "a:\nb: ~\nc: null # x\n",
       {{"0.a.x", "1m"}, {"0.b", "2m"}, {"0.c.y", nullptr}},
       "a:\n  x: 1m\nb: 2m\nc: # x\n  \"y\": null\n"},
      {"flow",
       "r: {a: 1, b: {}, c: [\"}\"] }\n",
       {{"0.r.a", "2m"}, {"0.r.b.x", "3m"}, {"0.r.d.e", "4m"}},
       "r: {a: 2m, b: {x: 3m}, c: [\"}\"], d: {e: 4m} }\n"},
      {"JSON",
       "{\n\t\"a\": 1,\n\t\"b\":{}\n}\n",
       {{"0.a", "2m"}, {"0.b.c", "3"}, {"0.d", "4m"}},
       "{\n\t\"a\": \"2m\",\n\t\"b\":{\"c\": \"3\"},\n\t\"d\": \"4m\"\n}\n"},
      {"remove",
       "r:\n  a: 1\n  # b\n  b: 2\n  c: 3\n",
       {{"0.r.a", Removal()}, {"0.r.c", Removal()}, {"0.r.z", Removal()}},
       "r:\n  # b\n  b: 2\n"},
      {"remove the last",
       "r: # x\n  limits:\n    cpu: 1\nz: 1\n",
       {{"0.r.limits.cpu", Removal()}},
       "r: {} # x\nz: 1\n"},
      {"remove in flow",
       "r: {a: 1, b: 2, limits: {cpu: 1}}\n",
       {{"0.r.a", Removal()}, {"0.r.limits.cpu", Removal()}},
       "r: {b: 2}\n"},
      {"remove and add", "r:\n  a: 1\n", {{"0.r.a", Removal()}, {"0.r.b", "1m"}}, "r:\n  b: 1m\n"},
      {"remove an item",
       "- a: 1\n  b: 2\n- c\n- d: 1\n",
       {{"0.2", Removal()}},
       "- a: 1\n  b: 2\n- c\n"},
      {"append",
       "p:\n  - a\nq: [a]\nr: []\n",
       {{"0.p.-", {{"x", "b"}, {"z", "c"}}}, {"0.q.-", "b"}, {"0.r.-", "b"}, {"0.s.-", "b"}},
       "p:\n  - a\n  - x: b\n    z: c\nq: [a, b]\nr:\n- b\ns:\n- b\n"},
      {"inside a literal",
       "v: |-\n  ---\n  a: 1 # x\n\n  b: 2\n",
       {{"0.v.0.a", "3"}, {"0.v.0.c.d", "1m"}, {"0.w", "x"}},
       "v: |-\n  ---\n  a: 3 # x\n\n  b: 2\n  c:\n    d: 1m\nw: x\n"},
      {"only comments", "# x\n", {{"0.a.b", "1m"}}, "# x\na:\n  b: 1m\n"},
      {"anchor and alias alike",
       "a: &r\n  c: 1\nb: *r\n",
       {{"0.a.c", "2"}, {"0.b.c", "2"}},
       "a: &r\n  c: 2\nb: *r\n"},
      {"a merged key is overridden",
       "a: &r {c: 1}\nb:\n  <<: *r\n",
       {{"0.b.c", "2m"}},
       "a: &r {c: 1}\nb:\n  <<: *r\n  c: 2m\n"},
      {"the last of equal keys", "a: 1\na: 2\n", {{"0.a", "3"}}, "a: 1\na: 3\n"},
  };
  const auto windows = [](const std::string& text) {
    return "\xEF\xBB\xBF" + absl::StrReplaceAll(text, {{"\n", "\r\n"}});
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.name);
    EXPECT_EQ(Edited(c.text, c.edits).value_or("failed"), c.want);
    EXPECT_EQ(Edited(windows(c.text), c.edits).value_or("failed"), windows(c.want));
  }
}

TEST(EditYamlTest, RefusesWhatItCannotDoSafely) {
  EXPECT_THAT(Edited("a: &x 1\nb: *x\n", {{"0.a", "2"}, {"0.b", "3"}}).status().message(),
              HasSubstr("anchor"));
  EXPECT_FALSE(Edited("a: 1\n", {{"0.a", "2"}, {"0.a", "3"}}).ok());
  EXPECT_FALSE(Edited("a: >\n  b: 1\n", {{"0.a.0.b", "2"}}).ok());
  EXPECT_FALSE(Edited("a: one\n  two\n", {{"0.a", "2m"}}).ok());
  EXPECT_FALSE(Edited("a: [1]\n", {{"0.a.b", "2"}}).ok());
}

TEST(ParseYamlTest, BoundsItsWork) {
  std::string laughs = "a0: &a0 [x, x]\n";
  for (int i = 1; i < 40; ++i)
    absl::StrAppend(&laughs, "a", i, ": &a", i, " [*a", i - 1, ", *a", i - 1, "]\n");
  EXPECT_THAT(ParseYaml(laughs).status().message(), HasSubstr("too many values"));
  EXPECT_THAT(ParseYaml(std::string(300, '[') + std::string(300, ']')).status().message(),
              HasSubstr("too deeply"));
  EXPECT_THAT(ParseYaml("&a [*a]").status().message(), HasSubstr("its own anchor"));
  EXPECT_THAT(ParseYaml(std::string("\xFF\xFEx\0", 4)).status().message(), HasSubstr("UTF-8"));
  EXPECT_FALSE(ParseYaml(",").ok());
}

}  // namespace
}  // namespace vpa::gitops
