#include "api/access.h"

#include <utility>

#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "api/digest.h"
#include "base/json.h"
#include "base/status.h"
#include "base/text.h"
#include "kube/path.h"

namespace vpa::api {
namespace {

constexpr size_t kMaxVerdicts = 10'000;
constexpr absl::Duration kReviewTimeout = absl::Seconds(10);

// In the order of Action.
constexpr struct {
  std::string_view verb;
  std::string_view resource;
} kPermissions[] = {{"get", "verticalpodautoscalers"},
                    {"list", "verticalpodautoscalers"},
                    {"watch", "verticalpodautoscalers"},
                    {"patch", "verticalpodautoscalercheckpoints"}};

// The API server's own message is left out, in case it quotes the request.
absl::Status ReviewFailure(std::string_view resource, const absl::Status& cause) {
  const absl::Status status =
      absl::IsPermissionDenied(cause)
          ? absl::FailedPreconditionError(absl::StrCat(
                "tokens cannot be checked; grant the recommender create on ", resource))
          : absl::UnavailableError(absl::StrCat("tokens cannot be checked now: a request for ",
                                                resource, " ended with ",
                                                absl::StatusCodeToString(cause.code())));
  LOG_EVERY_N_SEC(WARNING, 60) << "Refused a gRPC call, because " << status.message();
  return status;
}

}  // namespace

absl::Status Access::Authenticate(const Call& call) {
  return NeedsNoToken(call) ? absl::OkStatus() : Identify(call).status();
}

absl::Status Access::Authorize(const Call& call, Action action, std::string_view ns) {
  static constexpr Review kReview = {
      "authorization.k8s.io/v1", "subjectaccessreviews",
      [](kube::Value status) { return Verdict{.yes = status.Get("allowed").Bool()}; },
      &Access::access_reviews_, true};
  if (NeedsNoToken(call)) return absl::OkStatus();
  ASSIGN_OR_RETURN(const Verdict identity, Identify(call));
  const auto& [verb, resource] = kPermissions[static_cast<int>(action)];
  Json spec = Json::parse(identity.subject);
  spec["resourceAttributes"] = {
      {"group", "autoscaling.k8s.io"}, {"resource", resource}, {"verb", verb}, {"namespace", ns}};
  ASSIGN_OR_RETURN(const Verdict verdict, Ask(call, kReview, ToText({{"spec", spec}})));
  if (verdict.yes) return absl::OkStatus();
  return absl::PermissionDeniedError(
      absl::StrCat(Printable(identity.user), " may not ", verb, " ", resource,
                   ns.empty() ? " in all namespaces" : absl::StrCat(" in namespace ", Quoted(ns))));
}

bool Access::NeedsNoToken(const Call& call) const {
  return options_.certificates ? call.certified : options_.reviewer == nullptr;
}

absl::StatusOr<Access::Verdict> Access::Identify(const Call& call) {
  static constexpr Review kReview = {
      "authentication.k8s.io/v1", "tokenreviews",
      [](kube::Value status) {
        const kube::Value user = status.Get("user");
        Verdict verdict = {.yes = status.Get("authenticated").Bool(),
                           .user = std::string(user.Get("username").String())};
        Json subject = {{"user", verdict.user}};
        for (const std::string_view field : {"uid", "groups", "extra"}) {
          if (user.Get(field).present()) subject[field] = Json::parse(user.Get(field).Json());
        }
        verdict.subject = ToText(subject);
        return verdict;
      },
      &Access::token_reviews_, false};
  if (options_.reviewer == nullptr) {
    return absl::UnauthenticatedError("a client certificate is required");
  }
  if (call.token.empty()) {
    return absl::UnauthenticatedError(
        absl::StrCat("send a Kubernetes token as \"authorization: Bearer TOKEN\"",
                     options_.certificates ? ", or a client certificate" : ""));
  }
  const std::string body = ToText({{"spec", {{"token", call.token}}}});
  ASSIGN_OR_RETURN(Verdict verdict, Ask(call, kReview, body));
  if (!verdict.yes) return absl::UnauthenticatedError("the token is invalid or has expired");
  return verdict;
}

absl::StatusOr<Access::Verdict> Access::Ask(const Call& call, const Review& review,
                                            const std::string& body) {
  const std::string key = Digest(body);
  const auto now = [&] { return options_.reviewer->loop().Now(); };
  for (;; absl::SleepFor(absl::Milliseconds(10))) {
    RETURN_IF_ERROR(caller_.Check(call));
    const std::lock_guard lock(mutex_);
    const auto known = verdicts_.find(key);
    if (known != verdicts_.end() && now() < known->second.expires) return known->second;
    if ((this->*review.bucket).TryTake(now()) == absl::ZeroDuration()) break;
    if (!review.waits_for_budget) {
      return absl::ResourceExhaustedError("too many new tokens at once; try again shortly");
    }
  }
  auto send = [this, &review, body = body](Reply<Verdict> reply) mutable {
    Send(review, std::move(body), std::move(reply));
  };
  ASSIGN_OR_RETURN(Verdict verdict, caller_.Run<Verdict>(call, std::move(send)));
  verdict.expires = now() + absl::ToChronoNanoseconds(options_.trust_for);
  const std::lock_guard lock(mutex_);
  if (verdicts_.size() >= kMaxVerdicts) verdicts_.clear();
  return verdicts_[key] = std::move(verdict);
}

void Access::Send(const Review& review, std::string body, Reply<Verdict> reply) {
  std::erase_if(in_flight_, [](const net::Pending& request) { return !request.active(); });
  in_flight_.push_back(options_.reviewer->Send(
      {.method = "POST",
       .path = kube::CollectionPath(review.api_version, review.resource, ""),
       .body = std::move(body),
       .timeout = kReviewTimeout,
       .throttle = false,
       .retry = false},
      [&review, reply = std::move(reply)](const absl::StatusOr<kube::Value>& answer) mutable {
        if (!answer.ok()) return reply(ReviewFailure(review.resource, answer.status()));
        Verdict verdict = review.read(answer->Get("status"));
        if (!answer->status().ok()) return reply(ReviewFailure(review.resource, answer->status()));
        reply(std::move(verdict));
      }));
}

}  // namespace vpa::api
