#include "recommender/cluster/run_sizes.h"

#include <optional>

#include "gtest/gtest.h"
#include "tests/model/fixture.h"

namespace vpa::recommender {
namespace {

using model::kMi;

class RunSizesTest : public testing::Test {
 protected:
  void Show(model::Amount mib, PodObject& pod) {
    pod.size.FindOrAdd(model::PodSize::KeyOf("app")) = {{0, mib * kMi}, {0, mib * kMi}};
    sizes_.Update(before_ ? &*before_ : nullptr, pod);
    before_ = pod.size;
  }
  void Resize(model::Amount mib) {
    PodObject pod;
    Show(mib, pod);
  }
  // Returns the MiB that a death after five seconds is charged to, when shown beside that size.
  model::Amount Kill(int minute, model::Amount mib) {
    const model::OomKill kill = {.time = model::kStart + absl::Minutes(minute),
                                 .memory_bytes = mib * kMi};
    PodObject pod = {.kills = {{"app", kill, absl::Seconds(5)}}};
    Show(mib, pod);
    return pod.kills[0].kill.memory_bytes / kMi;
  }

  RunSizes sizes_;
  std::optional<model::PodSize> before_;
};

TEST_F(RunSizesTest, BesideANewSizeTheLowerCounts) {
  Resize(4000);
  EXPECT_EQ(Kill(0, 500), 500);
  EXPECT_EQ(Kill(60, 900), 500);
}

TEST_F(RunSizesTest, ALoopGainsAStepEveryQuarterHourForAsLongAsItLasts) {
  Kill(0, 1000);
  Resize(5000);
  EXPECT_EQ(Kill(15, 5000), 3000);
  Resize(25'000);
  for (int quarter = 2; quarter < 20; ++quarter) {
    EXPECT_EQ(Kill(15 * quarter, 25'000), (2 + quarter) * 1000);
  }
}

TEST_F(RunSizesTest, APauseOrASizeSetByHandBeginsANewLoop) {
  Kill(0, 100);
  Resize(2000);
  EXPECT_EQ(Kill(1, 2000), 2000);
  Resize(9000);
  EXPECT_EQ(Kill(40, 9000), 9000);
}

}  // namespace
}  // namespace vpa::recommender
