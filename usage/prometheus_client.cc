#include "usage/prometheus_client.h"

#include <curl/curl.h>

#include <algorithm>
#include <optional>

#include "absl/strings/escaping.h"
#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "base/status.h"
#include "base/text.h"
#include "kube/config.h"
#include "kube/credentials.h"
#include "kube/flow_control.h"
#include "kube/path.h"
#include "usage/aws_credentials.h"

namespace vpa::usage {
namespace {

constexpr size_t kMaxErrorBytes = 1 << 14;
constexpr size_t kMaxWarnings = 100;
// A server that has never answered is more likely misnamed than restarting.
constexpr absl::Duration kFirstPatience = absl::Seconds(3);
// Thanos and VictoriaMetrics would otherwise pass off part of the data as all of it.
constexpr std::string_view kExtras = "partial_response=false&deny_partial_response=1";

using CurlText = std::unique_ptr<char, decltype(&curl_free)>;

// Cuts "user:password@" out of `address`, and returns it as basic authentication wants it.
std::string TakeUserInfo(std::string& address) {
  const size_t scheme_end = address.find("://");
  if (scheme_end == address.npos) return "";
  const size_t start = scheme_end + 3;
  const size_t at = address.rfind('@', address.find('/', start));
  if (at == address.npos || at < start) return "";
  const std::string escaped = address.substr(start, at - start);
  address.erase(start, at + 1 - start);
  const CurlText plain(curl_easy_unescape(nullptr, escaped.c_str(), 0, nullptr), curl_free);
  return absl::StrCat(plain.get(), absl::StrContains(escaped, ':') ? "" : ":");
}

// The TLS settings, the proxy and the token to use.
kube::Config ConfigOf(const PrometheusServer& server) {
  if (!server.api_server) {
    return {.tls = server.tls,
            .token = server.token_file.empty() ? server.token : "",
            .token_file = server.token_file};
  }
  // As with kube::Client, a kubeconfig's credentials never travel in the clear.
  if (absl::StartsWithIgnoreCase(server.address, "http://")) {
    return {.proxy_url = server.api_server->proxy_url};
  }
  return *server.api_server;
}

// The body is not quoted, since it might repeat the credentials.
absl::Status Denial(int code, const AwsCredentials* aws) {
  if (aws != nullptr) {
    return absl::PermissionDeniedError(absl::StrCat(
        "HTTP ", code, " for the AWS credentials from ", aws->source(),
        "; check --prometheus-sigv4-region, the clock, and that they have not expired and allow "
        "aps:QueryMetrics, aps:GetSeries and aps:GetLabels"));
  }
  return absl::PermissionDeniedError(absl::StrCat(
      "HTTP ", code,
      "; check --prometheus-bearer-token-file, --username and --password, the tenant in "
      "--prometheus-header, or for Amazon --prometheus-sigv4-region"));
}

// How proxies that let only GET through answer a POST.
bool MayRefuseMethod(int code) { return code == 403 || code == 404 || code == 405 || code == 501; }

// For any other reply that is no success.
absl::Status Classify(int code, std::string_view type, std::string_view message) {
  const std::string text = absl::StrCat("HTTP ", code, " ", Quoted(message, 300));
  const auto says = [&](auto... words) {
    return (absl::StrContainsIgnoreCase(message, words) || ...);
  };
  const bool too_much = says("exceed", "too many samples", "too many series", "too large");
  if (code == 413 || code == 414 || code == 431 || code == 504 || type == "timeout" ||
      ((code == 400 || code == 422 || code == 200) && !says("parse error")) ||
      (code >= 500 && too_much)) {
    return absl::ResourceExhaustedError(text);
  }
  if (code == 408 || code == 429 || (code >= 500 && code != 501)) {
    return absl::UnavailableError(text);
  }
  if (code == 400 || code == 422) return absl::InvalidArgumentError(text);
  return absl::InvalidArgumentError(absl::StrCat(
      text, "; --prometheus-address must be the URL that /api/v1/query follows, with no redirect"));
}

}  // namespace

Query& Query::Between(absl::Time start, absl::Time end) {
  parameters.emplace_back("start", absl::StrCat(absl::ToUnixSeconds(start)));
  parameters.emplace_back("end", absl::StrCat(absl::ToUnixSeconds(end)));
  return *this;
}

Query& Query::At(absl::Time time) {
  parameters.emplace_back("time", absl::StrCat(absl::ToUnixSeconds(time)));
  return *this;
}

std::string Query::Describe() const {
  std::vector<std::string> parts;
  for (const auto& [name, value] : parameters) {
    if (name != "query" && name != "match[]") continue;
    parts.push_back(Printable(value.size() > 400 ? value.substr(0, 400) + "..." : value));
  }
  return parts.empty() ? endpoint : absl::StrJoin(parts, " or ");
}

class PrometheusClient::Call : public net::Operation {
 public:
  Call(PrometheusClient& client, Query query, absl::AnyInvocable<void(const Series&)> series,
       absl::AnyInvocable<void(absl::StatusOr<Reply>)> done)
      : client_(client),
        query_(std::move(query)),
        series_(std::move(series)),
        done_(std::move(done)) {}

  void Attempt() {
    code_ = 0;
    retry_after_ = 0;
    const auto send = [this](const absl::Status& status) { status.ok() ? Send() : Fail(status); };
    if (client_.aws_ && !client_.aws_->Ready()) {
      pending_ = client_.aws_->Refresh(send);
    } else if (!client_.credentials_->Ready()) {
      pending_ = client_.credentials_->Refresh(send);
    } else {
      Send();
    }
  }

 private:
  void OnCancel() override { pending_ = {}; }

  std::string Form() const {
    std::vector<std::string> fields;
    if (extras_) fields.emplace_back(kExtras);
    for (const auto& [name, value] : query_.parameters) {
      fields.push_back(absl::StrCat(kube::Escape(name), "=", kube::Escape(value)));
    }
    return absl::StrJoin(fields, "&");
  }

  void Send() {
    version_ = client_.aws_ ? client_.aws_->version() : client_.credentials_->version();
    const Capabilities& known = client_.capabilities_[query_.endpoint];
    post_ =
        post_ && !query_.endpoint.starts_with("label/") && !known.get_only && !client_.get_only_;
    extras_ = known.takes_extras.value_or(extras_);
    net::HttpRequest request = {.path = "/api/v1/" + query_.endpoint, .timeout = client_.timeout_};
    if (post_) {
      request.method = "POST";
      request.headers = {{"Content-Type", "application/x-www-form-urlencoded"}};
      request.body = Form();
    } else {
      absl::StrAppend(&request.path, "?", Form());
    }
    error_body_.clear();
    parser_.emplace();
    started_ = client_.loop_.Now();
    pending_ = client_.http_->Start(
        std::move(request), {.head =
                                 [this](const net::ResponseHead& head) {
                                   code_ = head.status();
                                   if (!absl::SimpleAtoi(head.Find("Retry-After"), &retry_after_))
                                     retry_after_ = 0;
                                 },
                             .body = [this](std::string_view chunk) { return Receive(chunk); },
                             .done = [this](const absl::Status& status) { End(status); }});
  }

  absl::Status Receive(std::string_view chunk) {
    if (code_ == 200) return parser_->Add(chunk, series_);
    error_body_ += chunk;
    return error_body_.size() < kMaxErrorBytes ? absl::OkStatus() : absl::CancelledError();
  }

  absl::StatusOr<Reply> Outcome(const absl::Status& transfer) {
    if (absl::IsDeadlineExceeded(transfer) && (code_ != 0 || client_.has_answered_)) {
      return absl::ResourceExhaustedError("no whole answer within --prometheus-query-timeout");
    }
    if (code_ == 0 || (code_ == 200 && !transfer.ok())) {
      return absl::UnavailableError(transfer.message());
    }
    if (code_ == 401 || code_ == 403) return Denial(code_, client_.aws_.get());
    if (client_.aws_) error_body_ = client_.aws_->Redact(error_body_);
    if (code_ != 200) parser_->Add(error_body_, [](const Series&) {}).IgnoreError();
    absl::StatusOr<Reply> reply = parser_->Finish();
    if (!reply.ok()) {
      return code_ == 200 ? absl::UnavailableError(reply.status().message())
                          : Classify(code_, "", error_body_);
    }
    if (code_ == 200 && reply->success) return reply;
    return Classify(code_, reply->error_type, reply->error);
  }

  // True if newer credentials may be had. Amazon answers expired ones with a 403.
  bool Reauthorize() {
    if (code_ != 401 && (code_ != 403 || !client_.aws_)) return false;
    if (std::exchange(reauthorized_, true)) return false;
    return client_.aws_ ? client_.aws_->Rejected(version_)
                        : client_.credentials_->Rejected(version_);
  }

  // True if the request is worth sending in a plainer form. A form is kept for later requests only
  // once it has worked, since the same codes also stand for other faults.
  bool Simplify() {
    if (post_ && MayRefuseMethod(code_)) {
      post_ = false;
      return true;
    }
    // Google refuses parameters that it does not know.
    return code_ == 400 && client_.capabilities_[query_.endpoint].takes_extras != true &&
           std::exchange(extras_, false);
  }

  void End(const absl::Status& transfer) {
    if (code_ != 0 && client_.hooks_.answered) {
      client_.hooks_.answered(post_ ? "post" : "get", code_, client_.loop_.Since(started_));
    }
    if (Reauthorize() || Simplify()) return Attempt();
    absl::StatusOr<Reply> reply = Outcome(transfer);
    if (!reply.ok()) return Fail(reply.status());
    client_.has_answered_ = true;
    client_.capabilities_[query_.endpoint] = {.get_only = !post_, .takes_extras = extras_};
    for (const std::string& warning : reply->warnings) {
      client_.Warn("Prometheus warns: " + Quoted(warning, 300));
    }
    Finish(done_, std::move(reply));
  }

  // Tries again later, if that may help.
  void Fail(const absl::Status& status) {
    net::EventLoop& loop = client_.loop_;
    if (!failing_since_) failing_since_ = loop.Now();
    const absl::Duration patience = client_.has_answered_ || code_ > 200
                                        ? client_.patience_
                                        : std::min(client_.patience_, kFirstPatience);
    if (!absl::IsUnavailable(status) || loop.Since(*failing_since_) >= patience) {
      return Finish(done_, WithContext("Prometheus query " + query_.Describe(), status));
    }
    if (client_.hooks_.retrying) client_.hooks_.retrying(status);
    post_ = extras_ = true;
    reauthorized_ = false;
    pending_ =
        loop.After(std::max(backoff_.Next(), std::min(absl::Seconds(retry_after_), patience)),
                   [this] { Attempt(); });
  }

  PrometheusClient& client_;
  const Query query_;
  absl::AnyInvocable<void(const Series&)> series_;
  absl::AnyInvocable<void(absl::StatusOr<Reply>)> done_;
  kube::Backoff backoff_;
  std::optional<net::SteadyTime> failing_since_;
  bool reauthorized_ = false;

  // Of the current attempt.
  bool post_ = true;
  bool extras_ = true;
  int64_t version_ = 0;
  int code_ = 0;
  int retry_after_ = 0;
  std::string error_body_;
  std::optional<ReplyParser> parser_;
  net::SteadyTime started_;
  net::Pending pending_;
};

PrometheusClient::PrometheusClient(net::EventLoop& loop, const PrometheusServer& server,
                                   PrometheusHooks hooks)
    : loop_(loop),
      get_only_(server.api_server != nullptr),
      timeout_(server.query_timeout),
      patience_(server.patience),
      hooks_(std::move(hooks)) {}

PrometheusClient::~PrometheusClient() = default;

absl::StatusOr<std::unique_ptr<PrometheusClient>> PrometheusClient::Create(
    net::EventLoop& loop, const PrometheusServer& server, PrometheusHooks hooks) {
  std::unique_ptr<PrometheusClient> client(new PrometheusClient(loop, server, std::move(hooks)));
  std::string address = server.address;
  std::string login = TakeUserInfo(address);
  if (!server.username.empty()) login = absl::StrCat(server.username, ":", server.password);
  const kube::Config config = ConfigOf(server);
  auto http = net::HttpClient::Create(loop, {.base_url = address,
                                             .tls = config.tls,
                                             .proxy_url = config.proxy_url,
                                             .headers = server.headers});
  if (!http.ok()) return WithContext("cannot use --prometheus-address", http.status());
  client->http_ = *std::move(http);

  auto credentials = kube::Credentials::Create(loop, *client->http_, config);
  if (!credentials.ok()) return WithContext("the token for Prometheus", credentials.status());
  client->credentials_ = *std::move(credentials);
  if (server.api_server) return client;
  if (!server.sigv4_region.empty()) {
    auto aws = AwsCredentials::Create(loop, *client->http_, server.sigv4_region);
    if (!aws.ok()) return WithContext("--prometheus-sigv4-region", aws.status());
    client->aws_ = *std::move(aws);
  } else if (config.token.empty() && config.token_file.empty() && !login.empty()) {
    RETURN_IF_ERROR(client->http_->SetAuthorization("Basic " + absl::Base64Escape(login)));
  }
  return client;
}

net::Pending PrometheusClient::Run(Query query, absl::AnyInvocable<void(const Series&)> series,
                                   absl::AnyInvocable<void(absl::StatusOr<Reply>)> done) {
  auto call = std::make_shared<Call>(*this, std::move(query), std::move(series), std::move(done));
  call->Attempt();
  return net::Pending(std::move(call));
}

void PrometheusClient::Warn(std::string_view message) {
  if (warned_.size() >= kMaxWarnings) warned_.clear();
  if (hooks_.warn && warned_.emplace(message).second) hooks_.warn(message);
}

}  // namespace vpa::usage
