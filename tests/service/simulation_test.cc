// Two recommenders watch one World for three days, each through an API server of its own. One is
// never interrupted. The other restarts or crashes at random, and has only its checkpoints to go
// on.
#include <algorithm>
#include <deque>
#include <random>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/service/rig.h"
#include "tests/service/world.h"

namespace vpa::recommender {
namespace {

using model::History;
using model::kMemory;

constexpr int kLoops = 3 * 24 * 12;
constexpr int kSaveLoops = 15;
// Sanitizer builds are not optimized, and one run takes them through the same code as ten.
#if __has_feature(address_sanitizer)
constexpr int kSeeds = 1;
#else
constexpr int kSeeds = 10;
#endif
// How far rounding the stored weights may move a percentile.
constexpr double kRounding = 0.002;
// How far the samples lost in this test's crashes, eight a run on average, may move one.
constexpr double kCrashLoss = 0.05;
// A history remembers at least this many of its latest kills.
constexpr size_t kRememberedKills = 4;

// Defects put in on purpose, to show that the checks can fail.
enum class Defect : uint8_t {
  kNone,
  kNoUrgentSaves,    // the server takes saves only once in each interval
  kNoPeriodicSaves,  // the interval is a year
  kNoFinalSaves,     // the server refuses saves during a shutdown
  kNoAnnotation,     // it is removed before each start
};

int Percentile(const History& history, model::Resource resource, double fraction) {
  return history.aggregate().histograms[resource].Percentile(fraction).value_or(0);
}

bool HasLatest(const History& history, std::span<const World::Kill> kills) {
  return std::ranges::all_of(
      kills.last(std::min(kills.size(), kRememberedKills)), [&](const World::Kill& kill) {
        return std::ranges::any_of(history.kills(), [&](const model::KnownKill& known) {
          return known.pod == model::KeyOf(kill.pod) && ToTime(known.time) == kill.time;
        });
      });
}

class Simulation {
 public:
  Simulation(int seed, bool crashes, Defect defect)
      : world_(seed), random_(seed + 1000), crashes_(crashes), defect_(defect) {
    for (Rig* rig : {&unbroken_, &subject_}) {
      rig->options.interval = World::kInterval;
      rig->options.status_tolerance = 0.5;  // fewer writes make a quicker test
      for (const std::string_view app : kApps) {
        rig->server.Put("deployments", DeploymentJson(app));
        rig->server.Put(kVpaResource, VpaJson(app));
      }
    }
    unbroken_.may_write = false;
    subject_.options.checkpoint_interval =
        defect == Defect::kNoPeriodicSaves ? absl::Hours(24 * 365) : kSaveLoops * World::kInterval;
  }

  // The promises that were broken. It stops early once all of `enough` are, if there are any.
  std::set<std::string> Run(const std::set<std::string>& enough = {}) {
    for (Rig* rig : {&unbroken_, &subject_}) {
      rig->Start();
      rig->RunLoops(1);
    }
    for (int loop = 0; loop < kLoops; ++loop) {
      Step(loop);
      if (!enough.empty() && std::ranges::includes(broken_, enough)) return broken_;
    }
    Require(std::ranges::all_of(world_.kills(), [](auto& kills) { return kills.size() >= 10; }) &&
                restarts_ >= 2,
            "the run is eventful");
    return broken_;
  }

 private:
  void Require(bool holds, const char* promise) {
    if (!holds) broken_.insert(promise);
  }

  void Step(int loop) {
    const bool stop = up_for_ >= 2 && random_() % 100 == 0;
    const bool crash = stop && crashes_;
    const std::vector<World::Change> changes = world_.Step(/*watched=*/running_ && !crash);
    Show(changes, unbroken_);
    unbroken_.RunLoops(1);
    Require(unbroken_.CountedKills() == WorldKills(), "the unbroken run counts each kill once");

    subject_.server.Heal();
    if (crash) subject_.server.Hang({"write"});  // it comes before the loop's writes land
    if (defect_ == Defect::kNoUrgentSaves && loop % kSaveLoops != 0) RefuseSaves();
    Show(changes, subject_);
    if (!running_) {
      if (down_for_-- > 0) return;
      Restart();
    }
    subject_.RunLoops(1);
    ++up_for_;
    Compare(/*targets=*/loop >= kLoops / 3);
    if (crash) return Crash();
    NotePublished();
    if (!stop) return;

    if (defect_ == Defect::kNoFinalSaves) RefuseSaves();
    Require(subject_.Shutdown(), "a shutdown ends in time");
    Restart();
    subject_.RunLoops(1);  // the metrics API serves the same samples again
  }

  void Show(const std::vector<World::Change>& changes, Rig& rig) const {
    using Change = World::Change;
    rig.clock.Advance(world_.now() - rig.clock.WallTime());
    for (const auto& [kind, json] : changes) {
      const char* resource =
          kind == Change::kPod || kind == Change::kDeletedPod ? "pods" : "events";
      const bool deleted = kind == Change::kDeletedPod || kind == Change::kDeletedEvent;
      deleted ? rig.server.Delete(resource, json) : rig.server.Put(resource, json);
    }
    rig.server.ClearUsage();
    for (const auto& [pod, time, usage] : world_.samples()) {
      rig.server.SetUsage(
          kShop, pod, {.millicores = usage[model::kCpu], .bytes = usage[kMemory], .time = time});
    }
  }

  void RefuseSaves() { subject_.server.Fail(kSaves, absl::StatusCode::kUnavailable); }

  int64_t WorldKills() const {
    int64_t count = 0;
    for (const auto& kills : world_.kills()) count += std::ssize(kills);
    return count;
  }

  // Up to three loops are missed.
  void Crash() {
    subject_.Crash();
    running_ = false;
    up_for_ = 0;
    down_for_ = static_cast<int>(random_() % 4);
  }

  void Restart() {
    subject_.Crash();
    if (defect_ == Defect::kNoAnnotation) {
      for (const std::string& name : subject_.CheckpointNames()) {
        subject_.server.Edit(kCheckpointResource, kShop, name,
                             R"({"metadata":{"annotations":null}})");
      }
    }
    // The new process shows its histories only once it has added to them.
    for (size_t app = 0; app < kApps.size(); ++app) {
      const auto saved = subject_.Saved(kApps[app]);
      const History& history = *saved->Find("app");
      Require(Percentile(history, kMemory, 0.9 + kRounding) >= published_[app],
              "no memory target falls");
      Require(history.aggregate().sample_count >= std::ranges::min(recent_counts_[app]),
              "one save interval is lost at most");
      NoteCount(app, history);
    }
    subject_.Start();
    earlier_kills_ = published_kills_;
    running_ = true;
    up_for_ = 0;
    ++restarts_;
  }

  void NotePublished() {
    published_kills_ = earlier_kills_ + subject_.CountedKills();
    for (size_t app = 0; app < kApps.size(); ++app) {
      published_[app] = Percentile(subject_.history(kApps[app]), kMemory, 0.9);
    }
  }

  void NoteCount(size_t app, const History& history) {
    recent_counts_[app].push_back(history.aggregate().sample_count);
    if (recent_counts_[app].size() > kSaveLoops + 1) recent_counts_[app].pop_front();
  }

  void Compare(bool targets) {
    const int64_t kills = earlier_kills_ + subject_.CountedKills();
    Require(kills >= WorldKills(), "no kill is missed");
    Require(kills <= WorldKills(), "no kill counts twice");
    for (size_t app = 0; app < kApps.size(); ++app) {
      const History& own = subject_.history(kApps[app]);
      const History& full = unbroken_.history(kApps[app]);
      NoteCount(app, own);
      // The count alone would not show a kill that was counted and then lost.
      Require(HasLatest(own, world_.kills()[app]), "no kill is missed");
      const int64_t lost = full.aggregate().sample_count - own.aggregate().sample_count;
      Require(lost >= 0, "no sample counts twice");
      Require(lost == 0 || crashes_, "a restart loses no sample");
      if (!targets) continue;
      const double slack = crashes_ ? kCrashLoss : kRounding;
      for (const model::Resource resource : model::kResources) {
        // A lost sample may have been the one that took a peak into the next bucket.
        const int got = Percentile(own, resource, 0.9);
        Require(got + (crashes_ ? 1 : 0) >= Percentile(full, resource, 0.9 - slack) &&
                    got <= Percentile(full, resource, 0.9 + slack),
                "targets follow the unbroken run");
      }
    }
  }

  World world_;
  std::mt19937 random_;
  const bool crashes_;
  const Defect defect_;
  Rig unbroken_;
  Rig subject_;
  bool running_ = true;
  int restarts_ = 0;
  int up_for_ = 0;
  int down_for_ = 0;
  // As of the last loop whose writes could land.
  PerApp<int> published_ = {};  // the bucket of each memory target
  int64_t published_kills_ = 0;
  int64_t earlier_kills_ = 0;  // that figure when this process started
  PerApp<std::deque<int64_t>> recent_counts_;
  std::set<std::string> broken_;
};

TEST(SimulationTest, RestartsLoseNothing) {
  for (int seed = 0; seed < kSeeds; ++seed) {
    EXPECT_THAT(Simulation(seed, /*crashes=*/false, Defect::kNone).Run(), testing::IsEmpty())
        << "seed " << seed;
  }
}

TEST(SimulationTest, CrashesLoseOnlyWhatIsDocumented) {
  for (int seed = 20; seed < 20 + kSeeds; ++seed) {
    EXPECT_THAT(Simulation(seed, /*crashes=*/true, Defect::kNone).Run(), testing::IsEmpty())
        << "seed " << seed;
  }
}

TEST(SimulationTest, NoticesEachDefect) {
  const struct {
    Defect defect;
    bool crashes;
    std::set<std::string> want;
  } kCases[] = {
      {Defect::kNoUrgentSaves, true, {"no kill is missed", "no memory target falls"}},
      {Defect::kNoPeriodicSaves, true, {"one save interval is lost at most"}},
      {Defect::kNoFinalSaves, false, {"a restart loses no sample"}},
      {Defect::kNoAnnotation,
       false,
       {"no kill counts twice", "no sample counts twice", "targets follow the unbroken run"}},
      {Defect::kNoAnnotation, true, {"targets follow the unbroken run"}},
  };
  for (const auto& c : kCases) {
    std::set<std::string> broken;
    for (int seed = 0; seed < 5 && !std::ranges::includes(broken, c.want); ++seed) {
      broken.merge(Simulation(seed, c.crashes, c.defect).Run(c.want));
    }
    EXPECT_THAT(broken, testing::IsSupersetOf(c.want));
  }
}

}  // namespace
}  // namespace vpa::recommender
