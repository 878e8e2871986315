// Keeps an HTTP client's AWS keys fresh, for Amazon's managed Prometheus.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "net/event_loop.h"
#include "net/http_client.h"
#include "usage/aws_source.h"

namespace vpa::usage {

// Errors never quote a secret.
class AwsCredentials {
 public:
  // Sends nothing. `loop` and `signer` must outlive the result.
  static absl::StatusOr<std::unique_ptr<AwsCredentials>> Create(net::EventLoop& loop,
                                                                net::HttpClient& signer,
                                                                std::string region);

  // False if a request must wait for Refresh.
  bool Ready() const;
  // Gets new keys, once for all who wait. OK also if that fails while the old ones still hold.
  // Unavailable if it is worth repeating; otherwise PermissionDenied.
  net::Pending Refresh(net::WaitList::Callback done);

  // Counts the changes of keys.
  int64_t version() const { return version_; }
  // Reacts to the refusal of a request that was signed under `version`. True if a retry may fare
  // better.
  bool Rejected(int64_t version);

  // Where the keys come from.
  const std::string& source() const { return source_.name; }
  // `text` without the present keys' secrets.
  std::string Redact(std::string_view text) const;

 private:
  AwsCredentials(net::EventLoop& loop, net::HttpClient& signer, std::string region,
                 AwsSource source);

  void Fetch();
  void AskSts(std::string_view token);
  void AskAgent(std::string_view token);
  void AskInstance();
  // Passes `then` the body of a success. A failure ends the fetch.
  void Ask(net::HttpRequest request, absl::AnyInvocable<void(const std::string&)> then);
  void EndFetch(const absl::StatusOr<AwsGrant>& grant);

  net::EventLoop& loop_;
  net::HttpClient& signer_;
  const std::string region_;
  const AwsSource source_;
  std::unique_ptr<net::HttpClient> service_;  // null if the source is none
  std::string path_;

  net::AwsKeys keys_;
  int64_t version_ = 0;
  std::optional<net::SteadyTime> fetched_;  // when the last fetch ended
  // Both count from then.
  absl::Duration fresh_for_;
  absl::Duration valid_for_;

  std::string body_;
  int code_ = 0;
  net::WaitList waiters_;
  net::Pending fetch_;
};

}  // namespace vpa::usage
