#include "usage/kill_counter.h"

#include <initializer_list>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"

namespace vpa::usage {
namespace {

using ::testing::ElementsAre;

// Each step has the restart count, and whether the last run ended in a kill.
std::vector<int64_t> Kills(std::initializer_list<std::pair<int, bool>> steps) {
  KillCounter counter;
  std::vector<int64_t> kills;
  for (const auto& [restarts, killed] : steps) {
    kills.push_back(counter.Add(restarts, killed, !kills.empty()));
  }
  return kills;
}

TEST(KillCounterTest, CountsRestartsThatFollowAKill) {
  EXPECT_THAT(Kills({{0, false}, {1, false}, {2, true}, {2, true}, {5, true}}),
              ElementsAre(0, 0, 1, 0, 3));
}

TEST(KillCounterTest, AKillThatShowsBeforeItsRestartCountsOnce) {
  EXPECT_THAT(Kills({{0, false}, {0, true}, {1, true}, {2, true}}), ElementsAre(0, 1, 0, 1));
}

TEST(KillCounterTest, KillsFromBeforeTheRangeDoNotCount) {
  EXPECT_THAT(Kills({{40, true}, {40, true}, {41, true}}), ElementsAre(0, 0, 1));
}

}  // namespace
}  // namespace vpa::usage
