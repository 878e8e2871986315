// The API over the standalone backend, with a real loop and real files.
#include "api/dispatcher.h"

#include <filesystem>
#include <fstream>
#include <future>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "base/read_file.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "standalone/server.h"
#include "standalone/state_file.h"

namespace vpa::api {
namespace {

namespace fs = std::filesystem;
using explain::Detail;
using std::chrono_literals::operator""ms;
using std::chrono_literals::operator""h;

class DispatcherTest : public ::testing::Test {
 protected:
  DispatcherTest() {
    fs::remove_all(dir_);
    fs::create_directories(dir_);
  }
  ~DispatcherTest() override { Stop(); }

  void Start(WatchLimits limits = {}) {
    loop_ = std::make_unique<net::EventLoop>();
    dispatcher_ = std::make_unique<Dispatcher>(
        *loop_, Dispatcher::Options{.ingest = true, .watches = limits});
    backend_ = standalone::Server::Start(*loop_, {.state_dir = dir_}, *dispatcher_).value();
    thread_ = std::thread([this] { loop_->Run(); });
  }

  // Saves nothing, like a crash.
  void Stop() {
    loop_->Stop();
    thread_.join();
    backend_.reset();
    dispatcher_.reset();
    loop_.reset();
  }

  // The stream breaks off after the batch, so that only the batch itself can cause a save.
  absl::StatusOr<Receipt> Send(const Batch& batch) {
    std::optional<Receipt> receipt;
    absl::Status status = dispatcher_->Ingest(
        {}, [&]() -> std::optional<absl::StatusOr<Batch>> { return batch; },
        [&](const Receipt& own) {
          receipt = own;
          return false;
        });
    if (receipt) return *receipt;
    return status;
  }

  void Declare(const std::string& ns, int count) {
    Batch batch = {.ns = ns};
    for (int i = 0; i < count; ++i) batch.workloads.push_back({absl::StrFormat("w%03d", i)});
    ASSERT_EQ(Send(batch)->accepted, count);
  }

  static Batch Sample(int minutes_ago, bool sync) {
    const absl::Time time = absl::Now() - absl::Minutes(minutes_ago);
    return {.ns = "a", .observations = {{false, "w000", "pod", "app", time, {500}}}, .sync = sync};
  }

  int64_t Samples() {
    return dispatcher_->Get({}, {"a", "w000"}, Detail::kBrief)
        .value()
        .explanation.containers.at(0)
        .samples;
  }

  // Runs a watch that stops reading at the end of its first list until `meanwhile` has run.
  absl::Status WatchSlowly(const Call& call, const std::function<void()>& meanwhile) {
    return dispatcher_->Watch(call, {}, [&](Change change, const Report&) {
      if (change == Change::kSynced) meanwhile();
      return change == Change::kSynced;
    });
  }

  const std::string dir_ = testing::TempDir() + "state";
  std::unique_ptr<net::EventLoop> loop_;
  std::unique_ptr<Dispatcher> dispatcher_;
  std::unique_ptr<standalone::Server> backend_;
  std::thread thread_;
};

TEST_F(DispatcherTest, PagesCoverEachMatchOnceAndInOrder) {
  Start();
  Declare("b", 101);
  Declare("a", 12);
  const struct {
    Filter filter;
    int page_size;
    size_t matches;
  } kCases[] = {{{}, 0, 113},         {{}, 7, 113},
                {{"b"}, 100, 101},    {{"a", "w01"}, 1, 2},
                {{"", "w01"}, 5, 12}, {{"", "w1"}, 1, 1},
                {{"c"}, 1, 0},        {{.policy = policy::Kind::kAdaptive}, 1, 0}};
  for (const auto& [filter, page_size, matches] : kCases) {
    SCOPED_TRACE(matches);
    std::vector<Name> names;
    ListQuery query = {filter, page_size};
    do {
      const Page page = dispatcher_->List({}, query).value();
      EXPECT_LE(page.reports.size(), page_size == 0 ? 100 : page_size);
      for (const Report& report : page.reports) names.push_back({report.ns, report.name});
      query.page_token = page.next_token;
    } while (!query.page_token.empty());
    EXPECT_EQ(names.size(), matches);
    EXPECT_EQ(std::ranges::adjacent_find(names, std::greater_equal<>()), names.end());
  }
}

TEST_F(DispatcherTest, AWatcherThatFallsBehindIsCutOffAndHoldsUpNobody) {
  Start({.backlog = 5, .stall = 1h});
  EXPECT_TRUE(absl::IsResourceExhausted(WatchSlowly({}, [&] { Declare("a", 6); })));
}

TEST_F(DispatcherTest, AWatcherThatNeverReadsIsBrokenOff) {
  Start({.stall = 10ms, .abandon = 20ms});
  std::atomic<bool> cancelled = false;
  const auto wait = [&] {
    while (!cancelled) absl::SleepFor(absl::Milliseconds(1));
  };
  EXPECT_TRUE(absl::IsResourceExhausted(WatchSlowly({.cancel = [&] { cancelled = true; }}, wait)));
}

TEST_F(DispatcherTest, WatchesAreLimited) {
  Start({.watchers = 1, .stall = 1h});
  absl::Status second;
  const absl::Status first = WatchSlowly({}, [&] {
    second = WatchSlowly({}, [] {});
    dispatcher_->Close();
  });
  EXPECT_TRUE(absl::IsResourceExhausted(second));
  EXPECT_TRUE(absl::IsUnavailable(first));
}

TEST_F(DispatcherTest, ADeadlineHoldsWhileTheLoopIsBusy) {
  Start();
  std::promise<void> release;
  ASSERT_TRUE(loop_->Post([busy = release.get_future()] { busy.wait(); }));
  const Call call = {.deadline = loop_->Now() + 20ms};
  EXPECT_TRUE(absl::IsDeadlineExceeded(dispatcher_->List(call, {}).status()));
  release.set_value();
  EXPECT_TRUE(dispatcher_->List({}, {}).ok());
}

TEST_F(DispatcherTest, SyncedSamplesAndDeletionsSurviveACrash) {
  Start();
  Declare("a", 2);
  ASSERT_TRUE(Send(Sample(2, /*sync=*/false)).ok());
  ASSERT_TRUE(Send(Sample(1, /*sync=*/true)).ok());
  ASSERT_TRUE(Send({.ns = "a", .deletions = {"w001"}}).ok());
  Stop();
  Start();
  EXPECT_EQ(Samples(), 2);
  EXPECT_TRUE(absl::IsNotFound(dispatcher_->Get({}, {"a", "w001"}, Detail::kBrief).status()));
}

TEST_F(DispatcherTest, AFailedSaveIsReportedAndLosesNothing) {
  Start();
  Declare("a", 1);
  const std::string file = dir_ + "/" + standalone::FileName({"a", "w000"}, 0);
  fs::remove(file);
  fs::create_directory(file);
  EXPECT_TRUE(absl::IsUnavailable(Send(Sample(2, /*sync=*/true)).status()));
  fs::remove(file);
  ASSERT_TRUE(Send(Sample(1, /*sync=*/true)).ok());
  Stop();
  Start();
  EXPECT_EQ(Samples(), 2);
}

TEST_F(DispatcherTest, AnUnreadableFileIsLeftAlone) {
  const std::string file = dir_ + "/" + standalone::FileName({"a", "w000"}, 0);
  std::ofstream(file) << "from a later version";
  Start();
  Declare("a", 1);
  ASSERT_TRUE(Send(Sample(1, /*sync=*/true)).ok());
  Stop();
  Start();
  EXPECT_EQ(Samples(), 1);
  EXPECT_EQ(*ReadFile(file, 100), "from a later version");
}

}  // namespace
}  // namespace vpa::api
