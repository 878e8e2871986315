// The Events that tell why a target changed, and their limits.
#include <string>
#include <string_view>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/service/rig.h"

namespace vpa::recommender {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr FakeApiServer::Filter kEventWrites = {"create", "events"};

void Kill(Rig& rig, std::string_view app) { rig.Kill(app); }
void Double(Rig& rig, std::string_view app) { rig.SetUsage(app, 1000, kGi); }
void Creep(Rig& rig, std::string_view app) { rig.SetUsage(app, 500, 1080 * kMi); }
void Cap(Rig& rig, std::string_view app) {
  rig.server.Edit(kVpaResource, kShop, app, R"({"spec":{"resourcePolicy":{"containerPolicies":[
      {"containerName":"*","maxAllowed":{"cpu":"580m"}}]}}})");
}
void KillAndRestart(Rig& rig, std::string_view app) {
  rig.Kill(app);
  rig.Start();
}

TEST(EventsTest, TellWhatChanged) {
  const struct {
    std::string_view name;
    void (*change)(Rig&, std::string_view app);
    bool enabled;
    std::vector<std::string> want;
  } kCases[] = {
      {"a kill", Kill, true, {"OOMKillCounted"}},
      {"a large move", Double, true, {"TargetChanged"}},
      {"a cap", Cap, true, {"TargetCapped"}},
      {"a move of under 10%", Creep, true, {}},
      {"a process's first recommendation", KillAndRestart, true, {}},
      {"switched off", Kill, false, {}},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.name);
    Rig rig;
    rig.options.events = c.enabled;
    rig.AddApp("web");
    rig.Start();
    rig.RunLoops(1);
    c.change(rig, "web");
    rig.RunLoops(3);
    EXPECT_EQ(rig.EventReasons(), c.want);
  }
}

class EventsOfOneVpaTest : public testing::Test {
 protected:
  EventsOfOneVpaTest() {
    rig.AddApp("web");
    rig.Start();
    rig.RunLoops(1);
  }

  Rig rig;
};

TEST_F(EventsOfOneVpaTest, FollowTheStatus) {
  rig.server.Hang(kStatusWrites);
  rig.Kill("web");
  rig.clock.Advance(absl::Seconds(10));
  EXPECT_THAT(rig.EventReasons(), IsEmpty());
  rig.server.Heal();
  rig.clock.Advance(absl::Seconds(1));
  EXPECT_THAT(rig.EventReasons(), ElementsAre("OOMKillCounted"));
}

TEST_F(EventsOfOneVpaTest, ComeOnceInTenLoopsAndAreMerged) {
  for (int i = 0; i < 3; ++i) {
    rig.Kill("web");
    rig.RunLoops(3);
  }
  EXPECT_THAT(rig.EventReasons(), ElementsAre("OOMKillCounted"));
  rig.RunLoops(1);
  EXPECT_THAT(rig.EventReasons(), ElementsAre("OOMKillCounted", "OOMKillCounted"));
  rig.RunLoops(20);
  EXPECT_EQ(rig.server.Count(kEventWrites), 2);
}

TEST_F(EventsOfOneVpaTest, AreDroppedIfTheyFail) {
  rig.server.Fail(kEventWrites, absl::StatusCode::kPermissionDenied);
  rig.Kill("web");
  rig.RunLoops(20);
  EXPECT_EQ(rig.server.Count(kEventWrites), 1);
  EXPECT_EQ(rig.Metric(R"(snug_writes_total{kind="event",result="error"})"), 1);
  EXPECT_TRUE(rig.CheckHealth().ok());
}

TEST(EventsTest, ShareABudget) {
  // 25 are saved up, and each loop adds 5. Moves leave 10.
  const struct {
    std::string_view name;
    void (*change)(Rig&, std::string_view app);
    std::vector<int> want;  // in all, at once and after each loop
  } kCases[] = {
      {"kills", Kill, {25, 30, 35, 40, 40}},
      {"moves", Double, {0, 15, 20, 25, 30}},
  };
  for (const auto& c : kCases) {
    SCOPED_TRACE(c.name);
    Rig rig;
    for (int i = 0; i < 40; ++i) {
      const std::string app = "app" + std::to_string(i);
      rig.AddApp(app);
      // So that a kill is not also a move, which would hold a place in the budget for a while.
      rig.server.Edit(kVpaResource, kShop, app, R"({"spec":{"resourcePolicy":{"containerPolicies":[
          {"containerName":"*","minAllowed":{"memory":"32Gi"}}]}}})");
    }
    rig.Start();
    rig.RunLoops(1);
    for (int i = 0; i < 40; ++i) c.change(rig, "app" + std::to_string(i));
    rig.clock.Advance(absl::Seconds(5));
    for (const int want : c.want) {
      EXPECT_EQ(rig.server.Count(kEventWrites), want);
      rig.RunLoops(1);
    }
  }
}

}  // namespace
}  // namespace vpa::recommender
