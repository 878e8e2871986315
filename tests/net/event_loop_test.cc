#include "net/event_loop.h"

#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "net/subprocess.h"
#include "tests/net/harness.h"

namespace vpa::net {
namespace {

using enum absl::StatusCode;

TEST(EventLoopTest, TimersFireInOrderAndNeverEarly) {
  EventLoop loop;
  const SteadyTime start = loop.Now();
  std::string order;
  const Pending a = loop.After(-absl::InfiniteDuration(), [&] { order += 'a'; });
  const Pending b = loop.After(absl::ZeroDuration(), [&] { order += 'b'; });
  const Pending c = loop.After(absl::Milliseconds(20), [&] { loop.Stop(); });
  const Pending never = loop.After(absl::InfiniteDuration(), [&] { order += '!'; });
  EXPECT_EQ(order, "");
  loop.Run();
  EXPECT_EQ(order, "ab");
  EXPECT_GE(loop.Since(start), absl::Milliseconds(20));
  EXPECT_FALSE(a.active());
  EXPECT_TRUE(never.active());
}

TEST(EventLoopTest, APauseIsTheLongestTurn) {
  struct : Clock {
    SteadyTime Steady() const override { return now; }
    absl::Time WallTime() const override { return absl::UnixEpoch(); }
    SteadyTime now;
  } clock;
  EventLoop loop(clock);
  const Pending slow =
      loop.After(absl::ZeroDuration(), [&] { clock.now += std::chrono::seconds(3); });
  const Pending quick = loop.After(absl::Seconds(2), [&] { clock.now += std::chrono::seconds(1); });
  for (int turn = 0; turn < 3; ++turn) loop.RunOnce();
  EXPECT_EQ(loop.TakeLongestPause(), absl::Seconds(3));
  EXPECT_EQ(loop.TakeLongestPause(), absl::ZeroDuration());
}

TEST(EventLoopTest, ATimerMayCancelItselfAndOthersThatAreDue) {
  EventLoop loop;
  Pending first;
  Pending second;
  const std::string captured(100, 'x');
  first = loop.After(absl::ZeroDuration(), [&, captured] {
    EXPECT_FALSE(first.active());
    second = {};
    first = loop.After(absl::ZeroDuration(), [&] { loop.Stop(); });
    EXPECT_EQ(captured, std::string(100, 'x'));
  });
  second = loop.After(absl::ZeroDuration(), [] { ADD_FAILURE(); });
  loop.Run();
}

TEST(EventLoopTest, RunsWhatOtherThreadsPost) {
  EventLoop loop;
  int count = 0;
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] {
      for (int i = 0; i < 1000; ++i) {
        EXPECT_TRUE(loop.Post([&] {
          if (++count == 4000) loop.Stop();
        }));
      }
    });
  }
  loop.Run();
  EXPECT_EQ(count, 4000);
}

TEST(EventLoopTest, RefusesPostsPastItsBoundUntilTheyHaveRun) {
  EventLoop loop;
  for (size_t i = 0; i < EventLoop::kMaxPosted; ++i) ASSERT_TRUE(loop.Post([&] { loop.Stop(); }));
  EXPECT_FALSE(loop.Post([] { ADD_FAILURE(); }));
  loop.Run();
  EXPECT_TRUE(loop.Post([] {}));
}

TEST(WaitListTest, SkipsThoseWhoLeftAndKeepsLatecomersWaiting) {
  WaitList list;
  Pending late;
  Pending second;
  const Pending first = list.Add([&](const absl::Status&) {
    second = {};
    late = list.Add([](const absl::Status&) { ADD_FAILURE(); });
  });
  second = list.Add([](const absl::Status&) { ADD_FAILURE(); });
  list.Notify(absl::OkStatus());
  EXPECT_FALSE(first.active());
  EXPECT_TRUE(late.active());
}

absl::StatusOr<std::string> Output(const Program& program) {
  EventLoop loop;
  absl::StatusOr<std::string> result;
  const Pending run = RunProgram(loop, program, [&](auto output) { result = std::move(output); });
  RunUntil(loop, [&] { return !run.active(); });
  return result;
}

TEST(SubprocessTest, PassesArgumentsAsTheyAreAndOverridesTheEnvironment) {
  const ScopedVariable kept("KEPT", "old");
  const ScopedVariable changed("CHANGED", "old");
  EXPECT_EQ(*Output({.command = "echo", .args = {"$KEPT; `id`", "*"}}), "$KEPT; `id` *\n");
  EXPECT_EQ(*Output({.command = "printenv", .args = {"KEPT", "CHANGED"}, .env = {"CHANGED=new"}}),
            "old\nnew\n");
}

TEST(SubprocessTest, ReportsEachWayToFail) {
  EXPECT_THAT(Output({.command = "/no/such/program"}).status(), Is(kNotFound));
  EXPECT_THAT(Output({.command = "sh", .args = {"-c", "exit 3"}}).status(), Is(kUnknown, "code 3"));
  EXPECT_THAT(Output({.command = "yes", .max_output_bytes = 1000}).status(),
              Is(kResourceExhausted, "1000 bytes"));
  for (const char* script : {"sleep 600", "exec >&-; sleep 600"}) {
    EXPECT_THAT(Output({.command = "sh", .args = {"-c", script}, .timeout = absl::Milliseconds(50)})
                    .status(),
                Is(kDeadlineExceeded, "50ms"));
  }
}

}  // namespace
}  // namespace vpa::net
