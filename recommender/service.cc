#include "recommender/service.h"

#include <pthread.h>

#include <atomic>
#include <csignal>
#include <functional>
#include <memory>
#include <thread>
#include <utility>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "base/version.h"
#include "kube/client.h"
#include "net/event_loop.h"
#include "recommender/http_server.h"
#include "recommender/recommender.h"
#include "recommender/telemetry/telemetry.h"
#include "standalone/server.h"

namespace vpa::recommender {
namespace {

// With the release of the Lease, this fits a pod's usual grace period of 30 s.
constexpr absl::Duration kSaveDeadline = absl::Seconds(23);

// Turns SIGTERM and SIGINT into a call. Create it before any other thread: threads inherit the
// blocked signals, which leaves them to ours. It also ignores SIGPIPE.
class StopSignals {
 public:
  // `on_signal` runs on a thread of its own, once for each signal.
  explicit StopSignals(std::function<void()> on_signal) {
    std::signal(SIGPIPE, SIG_IGN);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    thread_ = std::thread([this, signals, on_signal = std::move(on_signal)] {
      for (int number = 0; sigwait(&signals, &number) == 0 && !done_;) on_signal();
    });
  }

  ~StopSignals() {
    done_ = true;
    pthread_kill(thread_.native_handle(), SIGINT);
    thread_.join();
  }

 private:
  std::atomic<bool> done_ = false;
  std::thread thread_;
};

// Nothing that a loop of that length does is the worse for a reply that is read this late.
absl::Duration ReadDelayFor(absl::Duration interval) {
  return std::min(interval / 100, absl::Milliseconds(100));
}

class Service {
 public:
  explicit Service(const ServiceOptions& options) : options_(options), health_(options.health) {}

  int Run(const kube::Config& config) {
    const StopSignals signals([this] { Post([this] { Shutdown(); }); });
    const std::string user_agent = absl::StrCat("snug/", kVersion);
    auto client =
        kube::Client::Create(loop_, config,
                             {.user_agent = user_agent,
                              .rate_limit = options_.recommender.rate_limit,
                              .longest_read_delay = ReadDelayFor(options_.recommender.interval)});
    if (!client.ok()) return Fail(client.status(), kExitFatal);
    client_ = *std::move(client);
    const auto server = HttpServer::Start(options_.address, telemetry_, health_);
    if (!server.ok()) return Fail(server.status(), 1);

    if (!options_.grpc.address.empty()) {
      auto api = api::Endpoint::Start(
          options_.grpc,
          {loop_, client_.get(), options_.recommender.interval, telemetry_.CallCounter()});
      if (!api.ok()) return Fail(api.status(), 1);
      api_ = *std::move(api);
    }

    const bool shadow = options_.recommender.shadow;
    LOG_IF(INFO, shadow) << "--shadow: nothing is written to the cluster"
                         << (options_.lease ? ", so --leader-elect is ignored" : "");
    if (options_.lease && !shadow) {
      auto elector =
          kube::LeaderElector::Start(config, user_agent, *options_.lease,
                                     {.elected = [this] { Post([this] { Lead(); }); },
                                      .lost = [this] { Post([this] { ExitOnLostLease(); }); }});
      if (!elector.ok()) return Fail(elector.status(), kExitFatal);
      elector_ = *std::move(elector);
      ReportLease();
    } else {
      Lead();
    }
    loop_.Run();
    // In this order: no write may follow the release of the Lease.
    recommender_.reset();
    elector_.reset();
    return exit_code_;
  }

 private:
  static int Fail(const absl::Status& status, int exit_code) {
    LOG(ERROR) << status.message();
    return exit_code;
  }

  // These few events must not be lost to a full queue.
  template <typename Task>
  void Post(Task task) {
    if (!loop_.Post(task)) loop_.Stop();
  }

  void Lead() {
    if (stopping_) return;
    telemetry_.SetLeader(true);
    recommender_ = std::make_unique<Recommender>(
        *client_, options_.recommender, telemetry_, health_, [this] { return MayWrite(); },
        api_ ? &api_->listener() : nullptr);
  }

  bool MayWrite() const {
    return !options_.recommender.shadow && (!elector_ || elector_->MayLead());
  }

  // Memory is out of date once another replica may have written, so the process starts afresh.
  void ExitOnLostLease() {
    LOG(ERROR) << "Exiting, because this replica no longer holds the Lease";
    exit_code_ = kExitFatal;
    loop_.Stop();
  }

  void Shutdown() {
    if (std::exchange(stopping_, true) || !recommender_) return loop_.Stop();
    if (options_.recommender.shadow) return loop_.Stop();
    LOG(INFO) << "Saving checkpoints before exiting";
    deadline_ = loop_.After(kSaveDeadline, [this] {
      LOG(ERROR) << "Not every checkpoint was saved within " << kSaveDeadline
                 << "; a higher --update-worker-count saves faster, up to 64";
      loop_.Stop();
    });
    client_->ReadPromptly();
    recommender_->Shutdown([this] { loop_.Stop(); });
  }

  void ReportLease() {
    kube::FeedStats stats = elector_->stats();
    stats.name = "leases";
    telemetry_.SetFeed(stats);
    report_ = loop_.After(options_.lease->retry_period, [this] { ReportLease(); });
  }

  const ServiceOptions& options_;
  net::EventLoop loop_;
  Telemetry telemetry_;
  Health health_;
  std::unique_ptr<kube::Client> client_;
  std::unique_ptr<api::Endpoint> api_;
  std::unique_ptr<kube::LeaderElector> elector_;
  std::unique_ptr<Recommender> recommender_;
  net::Pending deadline_;
  net::Pending report_;
  bool stopping_ = false;
  int exit_code_ = 0;
};

}  // namespace

int RunService(const kube::Config& config, const ServiceOptions& options) {
  return Service(options).Run(config);
}

absl::Status RunStandalone(const ServiceOptions& options) {
  net::EventLoop loop;
  const StopSignals signals([&] { loop.Stop(); });
  Telemetry telemetry;
  Health health(options.health);
  std::unique_ptr<HttpServer> http;
  if (!options.address.empty()) {
    ASSIGN_OR_RETURN(http, HttpServer::Start(options.address, telemetry, health));
  }
  const Options& own = options.recommender;
  ASSIGN_OR_RETURN(const auto api, api::Endpoint::Start(options.grpc, {loop, nullptr, own.interval,
                                                                       telemetry.CallCounter()}));
  const auto loop_ended = [&](bool saved) {
    if (!saved) telemetry.NoteError(Telemetry::Error::kCheckpoint);
    telemetry.EndLoop(loop.TakeLongestPause());
    // Failing saves do not count: a restart would lose the very history that is unsaved.
    health.NoteLoop(true, loop.Now());
  };
  ASSIGN_OR_RETURN(
      const auto standalone,
      standalone::Server::Start(
          loop, {options.state_dir, own.engine, own.interval, own.checkpoint_interval, loop_ended},
          api->listener()));
  telemetry.SetLeader(true);
  telemetry.SetUnreadableCheckpoints(static_cast<int64_t>(standalone->unreadable_files()));
  health.StartMonitoring(loop.Now());
  loop.Run();

  LOG(INFO) << "Saving checkpoints before exiting";
  health.StopMonitoring();
  absl::Status saved = absl::CancelledError("a second signal came before everything was saved");
  standalone->Shutdown([&](absl::Status result) {
    saved = std::move(result);
    loop.Stop();
  });
  loop.Run();
  return saved;
}

}  // namespace vpa::recommender
