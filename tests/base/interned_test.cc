#include "base/interned.h"

#include <string>
#include <thread>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "gtest/gtest.h"

namespace vpa {
namespace {

TEST(InternedTest, EqualTextsShareTheirBytesUntilTheLastGoes) {
  const size_t before = Interned::Count();
  {
    Interned copy;
    {
      const Interned first(std::string("shop"));
      const Interned second(std::string("shop"));
      const Interned other(std::string_view("shop\0", 5));
      EXPECT_EQ(first.view().data(), second.view().data());
      EXPECT_NE(first, other);
      EXPECT_EQ(Interned::Count(), before + 2);
      copy = second;
    }
    EXPECT_EQ(copy, "shop");
    EXPECT_EQ(Interned::Count(), before + 1);
  }
  EXPECT_EQ(Interned::Count(), before);
  EXPECT_EQ(Interned(""), Interned());
}

TEST(InternedTest, IsAKeyThatAnyTextFinds) {
  const absl::flat_hash_map<Interned, int> map = {{Interned("a"), 1}, {Interned("b"), 2}};
  EXPECT_EQ(map.at(std::string("b")), 2);
  EXPECT_FALSE(map.contains("c"));
}

TEST(InternedTest, ThreadsMakeAndDropTheSameText) {
  const size_t before = Interned::Count();
  const auto churn = [] {
    for (int i = 0; i < 20'000; ++i) {
      const std::vector<Interned> copies(2, Interned("kube-system"));
      ASSERT_EQ(copies[1], "kube-system");
    }
  };
  std::thread other(churn);
  churn();
  other.join();
  EXPECT_EQ(Interned::Count(), before);
}

}  // namespace
}  // namespace vpa
