#include "net/read_delay.h"

#include "gtest/gtest.h"

namespace vpa::net {
namespace {

using absl::Milliseconds;

TEST(ReadDelayTest, FollowsTheServersPaceWithinItsBounds) {
  ReadDelay delay(Milliseconds(12));
  const struct {
    size_t answered, bytes;
    double want_ms;
  } kSteps[] = {
      {8, 0, 5},                           // the least
      {5, 0, 7.5},                         // under three quarters of the eight
      {0, 0, 11.25}, {0, 0, 12},           // the most
      {6, 0, 9},     {0, 64 << 10, 6.75},  // a long list is streaming in
  };
  for (const auto& step : kSteps) {
    delay.Note(/*awaited=*/8, step.answered, step.bytes);
    EXPECT_EQ(delay.For(8), Milliseconds(step.want_ms));
  }
}

TEST(ReadDelayTest, WatchesAloneWaitLongestAndTeachItNothing) {
  ReadDelay delay(Milliseconds(100));
  delay.Note(1, 0, 0);
  delay.Note(0, 0, 0);
  EXPECT_EQ(delay.For(0), Milliseconds(100));
  EXPECT_EQ(delay.For(1), Milliseconds(7.5));
  delay.Shorten();
  delay.Note(1, 0, 0);
  EXPECT_EQ(delay.For(0), Milliseconds(5));
  EXPECT_EQ(delay.For(1), Milliseconds(5));
  EXPECT_EQ(ReadDelay(absl::ZeroDuration()).For(0), Milliseconds(5));
}

}  // namespace
}  // namespace vpa::net
