#include "recommender/service.h"

#include <memory>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "base/version.h"
#include "kube/client.h"
#include "net/event_loop.h"
#include "recommender/http_server.h"
#include "recommender/recommender.h"
#include "recommender/stop_signals.h"
#include "recommender/telemetry/telemetry.h"

namespace vpa::recommender {
namespace {

// With the release of the Lease, this fits a pod's usual grace period of 30 s.
constexpr absl::Duration kSaveDeadline = absl::Seconds(23);

class Service {
 public:
  explicit Service(const ServiceOptions& options) : options_(options), health_(options.health) {}

  int Run(const kube::Config& config) {
    const StopSignals signals([this] { Post([this] { Shutdown(); }); });
    const std::string user_agent = absl::StrCat("snug/", kVersion);
    auto client =
        kube::Client::Create(loop_, config, {user_agent, options_.recommender.rate_limit});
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
                 << "; a higher --update-worker-count saves faster";
      loop_.Stop();
    });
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

}  // namespace vpa::recommender
