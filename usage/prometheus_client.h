// An asynchronous client of Prometheus's HTTP API, and of the servers that copy it.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "net/event_loop.h"
#include "net/http_client.h"
#include "usage/prometheus_options.h"
#include "usage/prometheus_reply.h"

namespace vpa::kube {
class Credentials;
}  // namespace vpa::kube

namespace vpa::usage {

class AwsCredentials;

struct Query {
  std::string endpoint;  // what follows /api/v1/
  std::vector<std::pair<std::string, std::string>> parameters;

  Query& Between(absl::Time start, absl::Time end);
  Query& At(absl::Time time);
  // Its PromQL, for messages.
  std::string Describe() const;
};

// All are optional.
struct PrometheusHooks {
  // After each attempt that got an answer.
  std::function<void(std::string_view method, int code, absl::Duration took)> answered;
  // Before each wait to try again.
  std::function<void(const absl::Status&)> retrying;
  // Once for each distinct message.
  std::function<void(std::string_view)> warn;
};

class PrometheusClient {
 public:
  // `loop` must outlive the client, and the client every Pending that it returns. Errors, here and
  // below, never quote a secret.
  static absl::StatusOr<std::unique_ptr<PrometheusClient>> Create(net::EventLoop& loop,
                                                                  const PrometheusServer& server,
                                                                  PrometheusHooks hooks);
  ~PrometheusClient();

  // Passes each series to `series` as it arrives. An attempt that fails on the way is repeated, so
  // a series may come twice. `done` may destroy the Pending. Its errors:
  //   ResourceExhausted  refused or too slow; a smaller query may work
  //   Unavailable        the server stayed down
  //   PermissionDenied   the credentials do not work
  //   Unauthenticated    the kubeconfig's exec plugin failed
  //   InvalidArgument    anything else that repeating cannot mend
  net::Pending Run(Query query, absl::AnyInvocable<void(const Series&)> series,
                   absl::AnyInvocable<void(absl::StatusOr<Reply>)> done);

  void Warn(std::string_view message);
  net::EventLoop& loop() const { return loop_; }

 private:
  class Call;
  // What the server has shown of one endpoint.
  struct Capabilities {
    bool get_only = false;
    std::optional<bool> takes_extras;  // parameters that Prometheus itself does not have
  };

  PrometheusClient(net::EventLoop& loop, const PrometheusServer& server, PrometheusHooks hooks);

  net::EventLoop& loop_;
  // To an API server, a POST is a write.
  const bool get_only_;
  const absl::Duration timeout_;
  const absl::Duration patience_;
  const PrometheusHooks hooks_;
  std::unique_ptr<net::HttpClient> http_;
  std::unique_ptr<kube::Credentials> credentials_;
  std::unique_ptr<AwsCredentials> aws_;  // null unless requests are signed
  bool has_answered_ = false;
  absl::flat_hash_map<std::string, Capabilities> capabilities_;
  absl::flat_hash_set<std::string> warned_;
};

}  // namespace vpa::usage
