#include <string_view>

#include "cli/terminal.h"
#include "cli/yaml.h"
#include "gtest/gtest.h"

namespace vpa::cli {
namespace {

TEST(YamlTest, KeepsEveryValuesType) {
  const struct {
    std::string_view json;
    std::string_view want;
  } kCases[] = {
      {R"({"b":"web-1","a":2})", "b: web-1\na: 2\n"},
      {R"(["123","No","","a: b","250m"])", "- \"123\"\n- \"No\"\n- \"\"\n- \"a: b\"\n- \"250m\"\n"},
      {R"([true,null,0.5])", "- true\n- null\n- 0.5\n"},
      {R"({"a":[],"b":{}})", "a: []\nb: {}\n"},
      {R"({"a":[{"b":1,"c":"x\ny"}]})", "a:\n  - b: 1\n    c: \"x\\ny\"\n"},
  };
  for (const auto& c : kCases) EXPECT_EQ(JsonToYaml(c.json).value_or("error"), c.want);
  EXPECT_FALSE(JsonToYaml("{").ok());
}

TEST(TableTest, AlignsWhatIsShown) {
  EXPECT_EQ(FormatTable({{{"a\033"}, {"1", Style::kRed}, {"x"}}, {{"é"}, {"100"}, {"yz"}}}, "lrl"),
            "a\\x1b    1  x\né      100  yz\n");
}

}  // namespace
}  // namespace vpa::cli
