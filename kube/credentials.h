// Keeps an HTTP client's token and certificate fresh.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "kube/config.h"
#include "net/event_loop.h"
#include "net/http_client.h"

namespace vpa::kube {

inline constexpr size_t kMaxTokenBytes = size_t{64} << 10;

struct ExecCredential {
  // Reads a plugin's output. Errors never quote it.
  static absl::StatusOr<ExecCredential> Parse(std::string_view output,
                                              std::string_view api_version);

  std::string token;
  std::string certificate_pem;
  std::string key_pem;
  absl::Time expiry = absl::InfiniteFuture();
};

class Credentials {
 public:
  // `loop` and `http` must outlive the result.
  static absl::StatusOr<std::unique_ptr<Credentials>> Create(net::EventLoop& loop,
                                                             net::HttpClient& http,
                                                             const Config& config);

  // Rereads the token file if that is due. False if a request must wait for Refresh.
  bool Ready();
  // Runs the exec plugin, once for all who wait.
  net::Pending Refresh(net::WaitList::Callback done);

  // Counts the changes of credentials.
  int64_t version() const { return version_; }
  // Reacts to a 401 for a request that was sent under `version`. True if a retry may fare better.
  bool Rejected(int64_t version);

 private:
  Credentials(net::EventLoop& loop, net::HttpClient& http, const Config& config)
      : loop_(loop), http_(http), config_(config) {}

  absl::Status SetToken(std::string_view token);
  absl::Status ReadTokenFile();
  void RereadTokenFile();
  void RunPlugin();
  absl::Status Adopt(const absl::StatusOr<std::string>& output);

  net::EventLoop& loop_;
  net::HttpClient& http_;
  const Config config_;
  std::string token_;
  int64_t version_ = 0;
  std::optional<net::SteadyTime> fetched_;  // when the file was read or the plugin ended
  absl::Time expiry_ = absl::InfinitePast();
  net::WaitList waiters_;
  net::Pending plugin_;
};

}  // namespace vpa::kube
