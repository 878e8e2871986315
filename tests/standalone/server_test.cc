#include "standalone/server.h"

#include <filesystem>
#include <fstream>
#include <memory>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "gtest/gtest.h"
#include "standalone/state_file.h"

namespace vpa::standalone {
namespace {

namespace fs = std::filesystem;

class NullListener : public api::Listener {
 public:
  void SetBackend(api::Backend* /*backend*/) override {}
  void Changed(const api::Name& /*name*/) override {}
  void Removed(const api::Name& /*name*/) override {}
};

class ServerTest : public testing::Test {
 protected:
  ServerTest() {
    fs::remove_all(folder_);
    Start();
  }
  ~ServerTest() override { Stop(); }

  void Start() { server_ = Server::Start(loop_, {.state_dir = folder_}, listener_).value(); }
  void Stop() {
    EXPECT_EQ(net::Await<absl::Status>(loop_,
                                       [&](auto done) {
                                         server_->Shutdown(done);
                                         return net::Pending();
                                       }),
              absl::OkStatus());
    server_.reset();
  }

  absl::StatusOr<api::Receipt> Ingest(api::Batch batch) {
    batch.ns = web_.ns;
    return net::Await<absl::StatusOr<api::Receipt>>(loop_, [&](auto done) {
      server_->Ingest(batch, {}, done);
      return net::Pending();
    });
  }

  const api::Name web_ = {"shop", "web"};
  const fs::path folder_ = fs::path(testing::TempDir()) / "server_test";
  net::EventLoop loop_;
  NullListener listener_;
  std::unique_ptr<Server> server_;
};

TEST_F(ServerTest, ARepeatedDeletionIsAnsweredOnlyOnceTheFileIsGone) {
  ASSERT_TRUE(Ingest({.workloads = {{"web"}}}).ok());
  // Not even root can unlink a folder.
  const fs::path file = folder_ / FileName(web_, 0);
  ASSERT_TRUE(fs::remove(file) && fs::create_directory(file));
  const api::Batch deletion = {.deletions = {"web"}};
  EXPECT_TRUE(absl::IsUnavailable(Ingest(deletion).status()));
  EXPECT_TRUE(absl::IsUnavailable(Ingest(deletion).status()));
  EXPECT_TRUE(Ingest({.deletions = {"never-declared"}}).ok());

  fs::remove(file);
  std::ofstream(file) << "{}";
  EXPECT_EQ(Ingest(deletion).value().repeated, 1);
  EXPECT_TRUE(fs::is_empty(folder_));
}

TEST_F(ServerTest, SidecarsCountTowardTheLimitOfContainers) {
  const auto sample = [](std::string container) {
    return api::Batch::Item{.workload = "web",
                            .pod = "a",
                            .container = std::move(container),
                            .time = absl::Now(),
                            .amounts = {500, 1 << 30}};
  };
  api::Tuning tuning = {.policy = policy::Kind::kClassic, .sidecars = {"proxy", "logs", "unseen"}};
  api::Batch batch = {.workloads = {{"web", tuning}},
                      .observations = {sample("proxy"), sample("logs")}};
  for (int i = 0; i < 100; ++i) batch.observations.push_back(sample(absl::StrCat("app-", i)));
  ASSERT_TRUE(Ingest(batch).ok());
  ASSERT_TRUE(Ingest({.observations = {sample("unseen"), sample("late")}}).ok());

  const auto histories_after_restart = [&] {
    Stop();
    Start();
    EXPECT_EQ(server_->unreadable_files(), 0);
    const absl::StatusOr<api::WorkloadView> view = server_->Find(web_);
    return view.ok() ? view->workload->histories().size() : 0;
  };
  EXPECT_EQ(histories_after_restart(), 98);
  tuning.sidecars.clear();
  ASSERT_TRUE(Ingest({.workloads = {{"web", tuning}}}).ok());
  EXPECT_EQ(histories_after_restart(), 100);
}

}  // namespace
}  // namespace vpa::standalone
