#include <memory>
#include <string_view>

#include "gtest/gtest.h"
#include "tests/engine/advice_for.h"
#include "tests/model/fixture.h"

namespace vpa::engine {
namespace {

using model::kCpu;
using model::kMemory;

// With no samples, the floors make the needs: 1000m and 1000 bytes each for "a" and "b".
TEST(FitTest, CutsTargetsToTheRoomAndKeepsTheNeed) {
  const struct {
    std::string_view name;
    Context context;
    model::Usage want;  // for "a"
    std::string_view bound_by;
  } kCases[] = {
      {"no nodes", {}, {1000, 1000}, ""},
      {"an exact fit", {.nodes = {{"n", {2100, 2100}}}}, {1000, 1000}, ""},
      {"the sidecar comes first", {.nodes = {{"n", {2100, 1100}}}}, {1000, 500}, "n"},
      {"one node must have both",
       {.nodes = {{"cores", {9000, 500}}, {"bytes", {1100, 1700}}}},
       {500, 800},
       "bytes"},
      {"a node that the sidecar fills", {.nodes = {{"n", {100, 100}}}}, {1000, 1000}, ""},
      {"each container", {.container_max = {0, 700}}, {1000, 700}, "the namespace's LimitRange"},
      {"the pod", {.pod_max = {0, 1300}}, {1000, 600}, "the namespace's LimitRange"},
  };
  model::Fixture fixture;
  fixture.workload.FindOrAdd("a");
  fixture.workload.FindOrAdd("b");
  const Options options = {.pod_min_millicores = 2000, .pod_min_memory_mib = 2000.0 / model::kMi};
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.name);
    Context context = c.context;
    context.containers = {{"a"}, {"b"}, {"sidecar", {100, 100}}};
    const auto resources =
        AdviceFor(fixture.workload, {}, options, context).containers.at(0).resources;
    for (const model::Resource resource : {kCpu, kMemory}) {
      const ResourceAdvice own = resources[resource].value_or(ResourceAdvice());
      EXPECT_EQ(AmountOf(resource, own.target), c.want[resource]);
      EXPECT_EQ(AmountOf(resource, own.uncapped_target), 1000);
      EXPECT_TRUE(own.lower <= own.target && own.target <= own.upper);
      EXPECT_TRUE(resource == kCpu || own.bound_by == c.bound_by) << own.bound_by;
    }
  }
}

}  // namespace
}  // namespace vpa::engine
