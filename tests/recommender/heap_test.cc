#include "recommender/objects/heap.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "tests/recommender/json.h"

namespace vpa::recommender {
namespace {

std::string Env(std::string_view name, std::string_view value) {
  return absl::StrCat(R"("env": [{"name": ")", name, R"(", "value": ")", value, R"("}])");
}

// The overheads are a tenth, and 300 MiB more for a JVM or 128 MiB for Node.
TEST(HeapTest, ReadsWhatASpecDeclares) {
  const struct {
    std::string fields;
    double mib = 0;
    float share = 0;
    bool unreadable = false;
  } kCases[] = {
      {R"("command": ["nginx", "-g", "daemon off;"])"},
      {R"("command": ["java", "-Xmx1000m", "-jar", "app.jar"])", 1400},
      {R"("args": ["exec java -Xmx9g -Xmx2000M -XX:MaxDirectMemorySize=100m App"])", 2600},
      {Env("JAVA_TOOL_OPTIONS", "-Xmx5g") + R"(, "args": ["-Xmx1000m"])", 1400},
      {Env("_JAVA_OPTIONS", "-Xmx2000m") + R"(, "args": ["-Xmx9g"])", 2500},
      {Env("HEAP", "1000m") + R"*(, "args": ["-Xmx$(HEAP)"])*", 1400},
      {R"("args": ["java -Xmx${HEAP:-1000m} App"])", 1400},
      {R"("args": ["-Xmx$HEAP"])", 0, 0, true},
      {Env("JAVA_OPTS", "-XX:MaxRAMPercentage=80.0"), 0, 0.8F},
      {R"("command": ["/usr/bin/java", "App"])", 0, 0.25F},
      {R"("env": [{"name": "JAVA_OPTS", "valueFrom": {"configMapKeyRef": {}}}])", 0, 0.25F, true},
      {Env("GOMEMLIMIT", "1000MiB"), 1100},
      {Env("GOMEMLIMIT", "off")},
      {R"("env": [{"name": "GOMEMLIMIT", "valueFrom": {"resourceFieldRef": {}}}])"},
      {Env("NODE_OPTIONS", "--max-old-space-size=1000"), 1228},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.fields);
    const model::Heap heap = ReadHeap(Json(absl::StrCat("{", c.fields, "}")));
    EXPECT_NEAR(heap.bytes, c.mib * (1 << 20), 1);
    EXPECT_FLOAT_EQ(heap.share, c.share);
    EXPECT_EQ(heap.unreadable, c.unreadable);
  }
}

}  // namespace
}  // namespace vpa::recommender
