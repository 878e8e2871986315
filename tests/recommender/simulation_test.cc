// Two recommenders watch one World for three days. One is never interrupted. The other restarts or
// crashes at random, and has only its encoded checkpoints to go on.
#include <algorithm>
#include <array>
#include <deque>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "checkpoint/format.h"
#include "checkpoint/schedule.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "policy/recommend.h"
#include "recommender/cluster/cluster.h"
#include "recommender/inputs/kill_queue.h"
#include "recommender/inputs/pod_stores.h"
#include "recommender/storage/checkpoint_object.h"
#include "recommender/storage/checkpoint_store.h"
#include "tests/recommender/json.h"
#include "tests/recommender/world.h"

namespace vpa::recommender {
namespace {

using checkpoint::Need;
using model::kMemory;

constexpr int kLoops = 3 * 24 * 12;
constexpr int kSaveLoops = 15;
// How far rounding the stored weights may move a percentile.
constexpr double kRounding = 0.002;
// How far the samples lost in this test's crashes, eight a run on average, may move one.
constexpr double kCrashLoss = 0.05;

// Defects put in on purpose, to show that the checks can fail.
enum class Defect : uint8_t { kNone, kNoUrgentSaves, kNoPeriodicSaves, kNoAnnotation };

struct Stored {
  std::string object;
  int64_t kills = 0;  // that had been counted into it
};
using Storage = std::array<Stored, kApps.size()>;

// The recommender's loop over its own parts, with no I/O.
class Process : public model::SampleObserver {
 public:
  Process(const World& world, Storage& storage, Telemetry& telemetry, Defect defect)
      : world_(world), storage_(storage), defect_(defect), queue_(cluster_, telemetry) {
    options_.model.observer = this;
    for (const std::string_view app : kApps) {
      vpas_.push_back(&ns_.AddVpa(app));
      ns_.SetSelector(*vpas_.back(), kube::Selector::Parse(absl::StrCat("app=", app)).value());
    }
    ns_.Relink();
    Watch(world.List());
    CheckpointStore checkpoints(options_, cluster_);
    for (size_t app = 0; app < kApps.size(); ++app) {
      kills_[app] = storage[app].kills;
      if (!storage[app].object.empty()) Check(checkpoints.Upsert(Json(storage[app].object)));
    }
  }

  const PerApp& kills() const { return kills_; }
  model::History& history(size_t app) { return vpas_[app]->workload.FindOrAdd("app"); }

  void Watch(const std::vector<World::Change>& changes) {
    for (const auto& [kind, json] : changes) {
      kube::Store& store =
          kind == World::Change::kEvent ? static_cast<kube::Store&>(events_) : pods_;
      Check(kind == World::Change::kDeletedPod ? store.Remove(Json(json))
                                               : store.Upsert(Json(json)));
    }
  }

  void Sample() {
    for (const auto& [pod, time, usage] : world_.samples()) {
      ns_.FindPod(pod)->AddSample("app", time, usage, world_.now());
    }
  }

  void Loop() {
    queue_.Drain(world_.now(), /*vpas_only=*/false, [](Vpa&) {});
    queue_.EndLoop();
    ns_.ForgetGonePods(world_.now());
    Sample();
    for (size_t app = 0; app < kApps.size(); ++app) {
      vpas_[app]->workload.EndLoop(world_.now());
      model::History::Notes& notes = history(app).notes;
      notes.uncapped_target[kMemory] = policy::Recommend(vpas_[app]->workload, {}, {})
                                           .at(0)
                                           .resources[kMemory]
                                           ->uncapped_target.Units();
      notes.save_due |= schedule_.LoopsUntilDue(app, loops_) == 0;
    }
    ++loops_;
  }

  void Save(bool shutting_down) {
    for (size_t app = 0; app < kApps.size(); ++app) {
      history(app).notes.save_due |= shutting_down;
      const Need need = checkpoint::NeedOf(history(app));
      if (need == Need::kNone ||
          (defect_ == Defect::kNoUrgentSaves && !history(app).notes.save_due) ||
          (defect_ == Defect::kNoPeriodicSaves && need == Need::kPeriodic)) {
        continue;
      }
      checkpoint::Encoded encoded = checkpoint::Encode(history(app), world_.now());
      if (defect_ == Defect::kNoAnnotation) encoded.state.clear();
      checkpoint::NoteSave(history(app));
      std::string object = CreateCheckpoint("shop", kApps[app], {.container = "app"}, encoded).body;
      // As the API server would.
      object = absl::StrReplaceAll(
          object, {{R"("metadata":{)", R"("metadata":{"namespace":"shop","generation":1,)"}});
      storage_[app] = {std::move(object), kills_[app]};
    }
  }

 private:
  static void Check(const absl::Status& status) { EXPECT_TRUE(status.ok()) << status; }

  void OnSample(const model::History& history, model::Resource, model::Amount,
                bool is_oom) override {
    for (size_t app = 0; is_oom && app < kApps.size(); ++app) {
      if (&history.workload() == &vpas_[app]->workload) ++kills_[app];
    }
  }

  const World& world_;
  Storage& storage_;
  const Defect defect_;
  const checkpoint::Schedule schedule_{kSaveLoops * World::kInterval, World::kInterval};
  Options options_;
  Cluster cluster_{options_};
  Namespace& ns_ = cluster_.FindOrAdd("shop");
  KillQueue queue_;
  PodStore pods_{
      options_, cluster_,
      [this](std::string_view ns, std::string_view pod, std::vector<ReportedKill> kills) {
        queue_.Push(ns, pod, std::move(kills));
      }};
  EvictionStore events_{options_, pods_.sink()};
  std::vector<Vpa*> vpas_;
  PerApp kills_ = {};
  int64_t loops_ = 0;
};

class Simulation {
 public:
  Simulation(int seed, bool crashes, Defect defect)
      : world_(seed), random_(seed + 1000), crashes_(crashes), defect_(defect) {}

  // The promises that were broken.
  std::set<std::string> Run() {
    Start();
    for (int loop = 0; loop < kLoops; ++loop) {
      const bool stop = up_for_ >= 2 && random_() % 100 == 0;
      const std::vector<World::Change> changes =
          world_.Step(/*watched=*/subject_ && !(stop && crashes_));
      unbroken_.Watch(changes);
      unbroken_.Loop();
      if (subject_) {
        subject_->Watch(changes);
      } else if (down_for_-- == 0) {
        Start();
      } else {
        continue;
      }
      subject_->Loop();
      ++up_for_;
      Compare(/*targets=*/loop >= kLoops / 3);
      stop ? Stop() : Publish();
    }
    Require(std::ranges::min(world_.kills()) >= 10 && starts_ >= 3, "the run is eventful");
    Require(unbroken_.kills() == world_.kills(), "the unbroken run counts each kill once");
    return broken_;
  }

 private:
  void Require(bool holds, const char* promise) {
    if (!holds) broken_.insert(promise);
  }

  static int Percentile(Process& process, size_t app, model::Resource resource, double fraction) {
    return process.history(app).aggregate().histograms[resource].Percentile(fraction).value_or(0);
  }

  void Start() {
    subject_.emplace(world_, storage_, telemetry_, defect_);
    up_for_ = 0;
    if (starts_++ == 0) return;
    for (size_t app = 0; app < kApps.size(); ++app) {
      Require(Percentile(*subject_, app, kMemory, 0.9 + kRounding) >= published_[app],
              "no memory target falls");
      Require(
          subject_->history(app).aggregate().sample_count >= std::ranges::min(recent_counts_[app]),
          "one save interval is lost at most");
    }
    NoteCounts();
  }

  // A crash comes before the loop's writes, and is followed by up to three missed loops.
  void Stop() {
    if (!crashes_) {
      Publish();
      subject_->Save(/*shutting_down=*/true);
      Start();
      return subject_->Sample();  // the metrics API serves the same samples again
    }
    subject_.reset();
    up_for_ = 0;
    down_for_ = static_cast<int>(random_() % 4);
  }

  void Publish() {
    subject_->Save(/*shutting_down=*/false);
    for (size_t app = 0; app < kApps.size(); ++app)
      published_[app] = Percentile(*subject_, app, kMemory, 0.9);
  }

  void NoteCounts() {
    for (size_t app = 0; app < kApps.size(); ++app) {
      recent_counts_[app].push_back(subject_->history(app).aggregate().sample_count);
      if (recent_counts_[app].size() > kSaveLoops + 1) recent_counts_[app].pop_front();
    }
  }

  void Compare(bool targets) {
    NoteCounts();
    for (size_t app = 0; app < kApps.size(); ++app) {
      Require(subject_->kills()[app] >= world_.kills()[app], "no kill is missed");
      Require(subject_->kills()[app] <= world_.kills()[app], "no kill counts twice");
      const int64_t lost =
          unbroken_.history(app).aggregate().sample_count - recent_counts_[app].back();
      Require(lost >= 0, "no sample counts twice");
      Require(lost == 0 || crashes_, "a restart loses no sample");
      if (!targets) continue;
      const double slack = crashes_ ? kCrashLoss : kRounding;
      for (const model::Resource resource : model::kResources) {
        // A lost sample may have been the one that took a peak into the next bucket.
        const int got = Percentile(*subject_, app, resource, 0.9);
        Require(got + (crashes_ ? 1 : 0) >= Percentile(unbroken_, app, resource, 0.9 - slack) &&
                    got <= Percentile(unbroken_, app, resource, 0.9 + slack),
                "targets follow the unbroken run");
      }
    }
  }

  World world_;
  std::mt19937 random_;
  const bool crashes_;
  const Defect defect_;
  Telemetry telemetry_;
  Storage storage_;
  Process unbroken_{world_, storage_, telemetry_, Defect::kNone};  // never saves
  std::optional<Process> subject_;
  int starts_ = 0;
  int up_for_ = 0;
  int down_for_ = 0;
  PerApp published_ = {};  // the bucket of each memory target
  std::array<std::deque<int64_t>, kApps.size()> recent_counts_;
  std::set<std::string> broken_;
};

TEST(SimulationTest, RestartsLoseNothing) {
  for (int seed = 0; seed < 20; ++seed) {
    EXPECT_THAT(Simulation(seed, /*crashes=*/false, Defect::kNone).Run(), testing::IsEmpty())
        << "seed " << seed;
  }
}

TEST(SimulationTest, CrashesLoseOnlyWhatIsDocumented) {
  for (int seed = 20; seed < 40; ++seed) {
    EXPECT_THAT(Simulation(seed, /*crashes=*/true, Defect::kNone).Run(), testing::IsEmpty())
        << "seed " << seed;
  }
}

TEST(SimulationTest, NoticesEachDefect) {
  const struct {
    Defect defect;
    bool crashes;
    std::vector<std::string> want;
  } kCases[] = {
      {Defect::kNoUrgentSaves, true, {"no kill is missed", "no memory target falls"}},
      {Defect::kNoPeriodicSaves, true, {"one save interval is lost at most"}},
      {Defect::kNoPeriodicSaves, false, {"a restart loses no sample"}},
      {Defect::kNoAnnotation,
       false,
       {"no kill counts twice", "no sample counts twice", "targets follow the unbroken run"}},
      {Defect::kNoAnnotation, true, {"targets follow the unbroken run"}},
  };
  for (const auto& c : kCases) {
    std::set<std::string> broken;
    for (int seed = 0; seed < 5; ++seed) broken.merge(Simulation(seed, c.crashes, c.defect).Run());
    EXPECT_THAT(broken, testing::IsSupersetOf(c.want));
  }
}

}  // namespace
}  // namespace vpa::recommender
