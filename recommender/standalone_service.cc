// The process around standalone::Server.
#include <memory>
#include <utility>

#include "absl/log/log.h"
#include "base/status.h"
#include "recommender/http_server.h"
#include "recommender/service.h"
#include "recommender/stop_signals.h"
#include "recommender/telemetry/telemetry.h"
#include "standalone/server.h"

namespace vpa::recommender {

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
    telemetry.EndLoop();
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
