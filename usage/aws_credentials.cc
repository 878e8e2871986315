#include "usage/aws_credentials.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/time/clock.h"
#include "base/read_file.h"
#include "base/status.h"
#include "kube/path.h"
#include "net/endpoint.h"

namespace vpa::usage {
namespace {

using Kind = AwsSource::Kind;

constexpr size_t kMaxBytes = size_t{1} << 20;
constexpr absl::Duration kTimeout = absl::Seconds(15);
constexpr absl::Duration kRenewEarly = absl::Minutes(5);
constexpr absl::Duration kLastingKeysMaxAge = absl::Minutes(1);
constexpr absl::Duration kPauseBetweenFetches = absl::Seconds(1);
constexpr absl::Duration kPauseAfterFailure = absl::Seconds(30);

absl::Status Refusal(int code, std::string_view body) {
  // The rest of the body might repeat the token.
  const std::string_view reason = StsErrorCode(body);
  const std::string text = absl::StrCat("HTTP ", code, reason.empty() ? "" : " ", reason);
  if (code == 429 || code >= 500 || reason == "Throttling" || reason == "IDPCommunicationError") {
    return absl::UnavailableError(text);
  }
  return absl::PermissionDeniedError(text + "; check the role and its trust policy");
}

}  // namespace

AwsCredentials::AwsCredentials(net::EventLoop& loop, net::HttpClient& signer, std::string region,
                               AwsSource source)
    : loop_(loop), signer_(signer), region_(std::move(region)), source_(std::move(source)) {}

absl::StatusOr<std::unique_ptr<AwsCredentials>> AwsCredentials::Create(net::EventLoop& loop,
                                                                       net::HttpClient& signer,
                                                                       std::string region) {
  ASSIGN_OR_RETURN(const AwsSource source, AwsSource::Find(region));
  std::unique_ptr<AwsCredentials> self(new AwsCredentials(loop, signer, std::move(region), source));
  if (source.url.empty()) return self;
  absl::StatusOr<net::Endpoint> endpoint = net::Endpoint::Parse(source.url);
  if (!endpoint.ok()) return WithContext(source.name, endpoint.status());
  self->path_ = std::exchange(endpoint->path, "");
  ASSIGN_OR_RETURN(self->service_, net::HttpClient::Create(loop, {.base_url = endpoint->Url()}));
  return self;
}

bool AwsCredentials::Ready() const { return fetched_ && loop_.Since(*fetched_) < fresh_for_; }

net::Pending AwsCredentials::Refresh(net::WaitList::Callback done) {
  if (!fetch_.active()) {
    fetch_ =
        loop_.After(fetched_ ? kPauseBetweenFetches - loop_.Since(*fetched_) : absl::ZeroDuration(),
                    [this] { Fetch(); });
  }
  return waiters_.Add(std::move(done));
}

bool AwsCredentials::Rejected(int64_t version) {
  if (source_.kind == Kind::kEnvironment) return false;
  if (version == version_) fresh_for_ = valid_for_ = absl::ZeroDuration();
  return true;
}

std::string AwsCredentials::Redact(std::string_view text) const {
  return absl::StrReplaceAll(text, {{keys_.secret, "..."}, {keys_.session_token, "..."}});
}

void AwsCredentials::Fetch() {
  // The kubelet rotates tokens, so the file is read each time.
  const absl::StatusOr<std::string> text =
      source_.file.empty() ? source_.token : ReadFile(source_.file, kMaxBytes);
  if (!text.ok()) return EndFetch(text.status());
  switch (source_.kind) {
    case Kind::kEnvironment:
      return EndFetch(AwsGrant{source_.keys});
    case Kind::kWebIdentity:
      return AskSts(absl::StripAsciiWhitespace(*text));
    case Kind::kFile:
      return EndFetch(AwsGrant::FromProfile(*text, source_.profile));
    case Kind::kContainer:
      return AskAgent(absl::StripAsciiWhitespace(*text));
    case Kind::kInstance:
      return AskInstance();
  }
}

void AwsCredentials::AskSts(std::string_view token) {
  Ask({.method = "POST",
       .path = path_ + "/",
       .headers = {{"Content-Type", "application/x-www-form-urlencoded"}},
       .body = absl::StrCat("Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleArn=",
                            kube::Escape(source_.role),
                            "&RoleSessionName=", kube::Escape(source_.session),
                            "&WebIdentityToken=", kube::Escape(token))},
      [this](const std::string& xml) { EndFetch(AwsGrant::FromSts(xml)); });
}

void AwsCredentials::AskAgent(std::string_view token) {
  net::HttpRequest request = {.path = path_.empty() ? "/" : path_};
  if (!token.empty()) request.headers = {{"Authorization", std::string(token)}};
  Ask(std::move(request), [this](const std::string& json) { EndFetch(AwsGrant::FromJson(json)); });
}

// IMDSv2: a session, the role's name, and its keys.
void AwsCredentials::AskInstance() {
  Ask({.method = "PUT",
       .path = path_ + "/latest/api/token",
       .headers = {{"X-aws-ec2-metadata-token-ttl-seconds", "60"}}},
      [this](const std::string& session) {
        const net::HttpRequest roles = {
            .path = path_ + "/latest/meta-data/iam/security-credentials/",
            .headers = {{"X-aws-ec2-metadata-token", session}}};
        Ask(roles, [this, request = roles](const std::string& role) mutable {
          request.path += kube::Escape(absl::StripAsciiWhitespace(role));
          Ask(request, [this](const std::string& json) { EndFetch(AwsGrant::FromJson(json)); });
        });
      });
}

void AwsCredentials::Ask(net::HttpRequest request,
                         absl::AnyInvocable<void(const std::string&)> then) {
  request.timeout = kTimeout;
  body_.clear();
  const auto receive = [this](std::string_view chunk) {
    body_ += chunk;
    return body_.size() <= kMaxBytes ? absl::OkStatus()
                                     : absl::InvalidArgumentError("the reply is over 1 MiB");
  };
  auto done = [this, then = std::move(then)](const absl::Status& status) mutable {
    const std::string body = std::exchange(body_, "");
    if (absl::IsInvalidArgument(status)) return EndFetch(status);
    if (!status.ok()) return EndFetch(absl::UnavailableError(status.message()));
    code_ == 200 ? then(body) : EndFetch(Refusal(code_, body));
  };
  fetch_ = service_->Start(
      std::move(request), {.head = [this](const net::ResponseHead& head) { code_ = head.status(); },
                           .body = receive,
                           .done = std::move(done)});
}

void AwsCredentials::EndFetch(const absl::StatusOr<AwsGrant>& grant) {
  if (fetched_) valid_for_ -= loop_.Since(*fetched_);
  fetched_ = loop_.Now();
  absl::Status status = grant.status();
  if (status.ok()) status = signer_.SignForAws(grant->keys, region_, "aps");
  if (status.ok()) {
    keys_ = grant->keys;
    ++version_;
    valid_for_ = grant->expiry - absl::Now();
    fresh_for_ = valid_for_ == absl::InfiniteDuration()
                     ? kLastingKeysMaxAge
                     : std::max({valid_for_ - kRenewEarly, valid_for_ / 2, kPauseBetweenFetches});
    return waiters_.Notify(status);
  }
  fresh_for_ = std::min(valid_for_, kPauseAfterFailure);
  if (valid_for_ > absl::ZeroDuration()) return waiters_.Notify(absl::OkStatus());
  waiters_.Notify(absl::Status(
      absl::IsUnavailable(status) ? status.code() : absl::StatusCode::kPermissionDenied,
      absl::StrCat("no AWS credentials from ", source_.name, ": ", status.message())));
}

}  // namespace vpa::usage
