// Who is calling, and what they may see.
#pragma once

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "api/api.h"
#include "api/loop_caller.h"
#include "kube/client.h"
#include "kube/flow_control.h"

namespace vpa::api {

// The first three are those verbs on VPAs. Ingest writes history, so it takes patch on checkpoints.
enum class Action : uint8_t { kGet, kList, kWatch, kIngest };

// For the server's threads; destroy it on the loop's. Tokens are neither kept nor logged.
class Access {
 public:
  // With neither way to tell who is calling, everybody may do everything.
  struct Options {
    // Whether a verified client certificate is enough, for everything.
    bool certificates = false;
    // Asked about tokens, unless null.
    kube::Client* reviewer = nullptr;
    // How long its answers are reused.
    absl::Duration trust_for = absl::Seconds(30);
  };

  Access(LoopCaller& caller, Options options) : caller_(caller), options_(options) {}

  absl::Status Authenticate(const Call& call);
  // PermissionDenied if the caller may not; other errors if that is unknown. An empty `ns` is all.
  absl::Status Authorize(const Call& call, Action action, std::string_view ns);

 private:
  struct Verdict {
    bool yes = false;
    // From a TokenReview: the user's name, and all of the user as a JSON object.
    std::string user;
    std::string subject;
    net::SteadyTime expires;
  };
  struct Review {
    std::string_view api_version;
    std::string_view resource;
    Verdict (*read)(kube::Value status);
    // Reviews have budgets of their own, so that callers cannot use up the recommender's.
    kube::TokenBucket Access::* bucket;
    bool waits_for_budget;
  };

  bool NeedsNoToken(const Call& call) const;
  absl::StatusOr<Verdict> Identify(const Call& call);
  absl::StatusOr<Verdict> Ask(const Call& call, const Review& review, const std::string& body);
  void Send(const Review& review, std::string body, Reply<Verdict> reply);

  LoopCaller& caller_;
  const Options options_;
  std::vector<net::Pending> in_flight_;  // the loop's

  std::mutex mutex_;                                    // guards the rest
  absl::flat_hash_map<std::string, Verdict> verdicts_;  // by the digest of the question
  kube::TokenBucket token_reviews_{{.qps = 20, .burst = 100}};
  kube::TokenBucket access_reviews_{{.qps = 100, .burst = 500}};
};

}  // namespace vpa::api
