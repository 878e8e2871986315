#include "kube/leader_election.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <random>
#include <string_view>
#include <utility>

#include "absl/log/check.h"
#include "absl/log/log.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "base/json.h"
#include "base/status.h"
#include "kube/client.h"
#include "kube/failure_log.h"
#include "kube/flow_control.h"
#include "kube/path.h"
#include "kube/wire.h"
#include "net/event_loop.h"

namespace vpa::kube {
namespace {

constexpr std::string_view kApiVersion = "coordination.k8s.io/v1";
constexpr std::string_view kResource = "leases";
// A candidate waits up to this many retry periods more, at random, as client-go's does.
constexpr double kJitter = 1.2;
constexpr absl::Duration kReleaseTimeout = absl::Seconds(3);

std::string NewIdentity() {
  std::array<char, 256> host = {};
  gethostname(host.data(), host.size() - 1);
  std::random_device random;
  return absl::StrFormat("%s_%08x%08x%08x", host.data(), random(), random(), random());
}

std::string MicroTime(absl::Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", time, absl::UTCTimeZone());
}

struct Lease {
  static absl::StatusOr<Lease> Read(const absl::StatusOr<Value>& object) {
    RETURN_IF_ERROR(object.status());
    const Value spec = object->Get("spec");
    const Value metadata = object->Get("metadata");
    Lease lease = {.metadata = Json::parse(metadata.Json()),
                   .holder = std::string(spec.Get("holderIdentity").String()),
                   .duration_seconds = spec.Get("leaseDurationSeconds").Int(),
                   .transitions = spec.Get("leaseTransitions").Int(),
                   .acquired = std::string(spec.Get("acquireTime").String()),
                   .renewed = std::string(spec.Get("renewTime").String())};
    // A write without a version would overwrite anyone's claim.
    if (metadata.Get("resourceVersion").String().empty() || !object->status().ok()) {
      return absl::DataLossError("the reply is not a Lease");
    }
    return lease;
  }

  std::string ToJson() const {
    Json spec = {{"holderIdentity", holder}, {"leaseDurationSeconds", duration_seconds}};
    if (!acquired.empty()) spec["acquireTime"] = acquired;
    spec.update({{"renewTime", renewed}, {"leaseTransitions", transitions}});
    return ToText(
        {{"apiVersion", kApiVersion}, {"kind", "Lease"}, {"metadata", metadata}, {"spec", spec}});
  }

  Json metadata;  // passed back untouched; its resourceVersion guards the write
  std::string holder;
  int64_t duration_seconds = 0;
  int64_t transitions = 0;
  // Another machine's clock wrote these, so they are never compared with ours.
  std::string acquired;
  std::string renewed;
};

}  // namespace

absl::Status Validate(const LeaseOptions& options) {
  if (options.ns.empty() || options.name.empty()) {
    return absl::InvalidArgumentError(
        "--leader-elect-resource-namespace and --leader-elect-resource-name must not be empty");
  }
  if (options.retry_period <= absl::ZeroDuration()) {
    return absl::InvalidArgumentError("--leader-elect-retry-period must be positive, such as 2s");
  }
  if (options.lease_duration > absl::Seconds(INT32_MAX)) {
    return absl::InvalidArgumentError(
        "--leader-elect-lease-duration is more than a Lease can hold; try 15s");
  }
  if (options.renew_deadline >= options.lease_duration) {
    return absl::InvalidArgumentError(
        absl::StrFormat("--leader-elect-renew-deadline=%s could let two replicas lead at once; "
                        "set it below --leader-elect-lease-duration (%s)",
                        absl::FormatDuration(options.renew_deadline),
                        absl::FormatDuration(options.lease_duration)));
  }
  if (options.renew_deadline <= options.retry_period * kJitter) {
    return absl::InvalidArgumentError(
        absl::StrFormat("--leader-elect-renew-deadline=%s leaves no time to renew; "
                        "set it above %g times --leader-elect-retry-period (%s)",
                        absl::FormatDuration(options.renew_deadline), kJitter,
                        absl::FormatDuration(options.retry_period)));
  }
  return absl::OkStatus();
}

// Lives on the elector's thread, but for the members marked thread-safe.
class LeaderElector::Campaign {
 public:
  Campaign(const LeaseOptions& options, Callbacks callbacks)
      : options_(options),
        callbacks_(std::move(callbacks)),
        label_(absl::StrCat("Lease ", options.ns, "/", options.name)),
        log_(kApiVersion, kResource, options.ns) {}

  absl::Status Connect(const Config& config, const std::string& user_agent) {
    ASSIGN_OR_RETURN(client_, Client::Create(loop_, config, {.user_agent = user_agent}));
    return absl::OkStatus();
  }

  void Run() {
    Attempt();
    loop_.Run();
  }

  // These are thread-safe.
  void Resign() {
    resigned_ = true;
    CHECK(loop_.Post([this] {
      timer_ = loop_.After(kReleaseTimeout, [this] { loop_.Stop(); });
      Release();
    }));
  }
  bool MayLead() const { return !resigned_ && loop_.Now() < lead_until_.load(); }
  FeedStats stats() const { return {.attempts = attempts_, .failures = failures_}; }
  const std::string& identity() const { return identity_; }

 private:
  using LeaseCallback = absl::AnyInvocable<void(absl::StatusOr<Lease>)>;

  void Call(std::string_view method, std::string body, LeaseCallback done) {
    step_ = client_->Send(
        {.method = method,
         .path = method == "POST" ? CollectionPath(kApiVersion, kResource, options_.ns)
                                  : ObjectPath(kApiVersion, kResource, options_.ns, options_.name),
         .body = std::move(body),
         .timeout = options_.renew_deadline / 2,
         .throttle = false,
         .retry = false},
        [done = std::move(done)](const absl::StatusOr<Value>& reply) mutable {
          done(Lease::Read(reply));
        });
  }

  void Attempt() {
    ++attempts_;
    if (leading_) return Claim("PUT", *seen_, /*optimistic=*/true);
    ReadThenClaim();
  }

  void ReadThenClaim() {
    Call("GET", "", [this](absl::StatusOr<Lease> lease) {
      const bool missing = absl::IsNotFound(lease.status());
      if (absl::IsPermissionDenied(lease.status()) && !options_.fallback_name.empty())
        return TryFallback(lease.status());
      if (!lease.ok() && !missing) return Failed("get", lease.status());
      options_.fallback_name.clear();
      if (lease.ok()) Observe(*std::move(lease));
      // Deleting a Lease does not stop its holder, so its last known term is honoured even then.
      if (HeldByRival()) {
        log_.Recovered();
        return leading_ ? Lose("another replica holds it") : Pause();
      }
      if (!missing) return Claim("PUT", *seen_);
      Claim("POST", {.metadata = {{"name", options_.name}}});
    });
  }

  // A server that is starting may refuse everything for a moment, and replicas on different Leases
  // would both lead. So the usual one must still be refused after the other has been allowed.
  void TryFallback(const absl::Status& refusal) {
    const Request request = {
        .path = ObjectPath(kApiVersion, kResource, options_.ns, options_.fallback_name),
        .timeout = options_.renew_deadline / 2};
    step_ = client_->Send(request, [this, refusal](const absl::StatusOr<Value>& reply) {
      if (!reply.ok() && !absl::IsNotFound(reply.status())) return Failed("get", refusal);
      Call("GET", "", [this](const absl::StatusOr<Lease>& usual) {
        if (absl::IsPermissionDenied(usual.status())) UseFallback();
        ReadThenClaim();
      });
    });
  }

  void UseFallback() {
    LOG(WARNING) << label_ << " is refused, so " << options_.fallback_name
                 << " is used. Set --leader-elect-resource-name before changing the role";
    options_.name = std::exchange(options_.fallback_name, "");
    label_ = absl::StrCat("Lease ", options_.ns, "/", options_.name);
  }

  void Observe(Lease lease) {
    const bool new_holder = !seen_ || seen_->holder != lease.holder;
    LOG_IF(INFO, new_holder && !lease.holder.empty() && lease.holder != identity_)
        << label_ << " is held by " << OneLine(lease.holder) << "; standing by";
    if (new_holder || seen_->renewed != lease.renewed || seen_->acquired != lease.acquired) {
      seen_changed_ = loop_.Now();
    }
    seen_ = std::move(lease);
  }

  bool HeldByRival() const {
    return seen_ && !seen_->holder.empty() && seen_->holder != identity_ &&
           loop_.Since(seen_changed_) < absl::Seconds(seen_->duration_seconds);
  }

  // An `optimistic` claim saves a read by assuming that the Lease is as we last wrote it.
  void Claim(std::string_view method, Lease lease, bool optimistic = false) {
    if (resigned_) return;
    const bool creating = method == "POST";
    lease.renewed = MicroTime(absl::Now());
    if (lease.holder != identity_) {
      lease.holder = identity_;
      lease.acquired = lease.renewed;
      lease.transitions = creating ? 0 : std::min<int64_t>(lease.transitions, INT32_MAX - 1) + 1;
    }
    // Rounded up, since rivals wait for what is written.
    lease.duration_seconds =
        absl::ToInt64Seconds(absl::Ceil(options_.lease_duration, absl::Seconds(1)));
    may_hold_ = true;
    // A rival may see the write before we see its reply, so our term counts from the sending.
    const net::SteadyTime until = loop_.Now() + absl::ToChronoNanoseconds(options_.renew_deadline);
    Call(method, lease.ToJson(),
         [this, creating, optimistic, until](absl::StatusOr<Lease> written) {
           const bool raced = absl::IsAborted(written.status());
           if (optimistic && (raced || absl::IsNotFound(written.status()))) return ReadThenClaim();
           if (raced) return Pause();
           if (!written.ok()) return Failed(creating ? "create" : "update", written.status());
           log_.Recovered();
           Observe(*std::move(written));
           Extend(until);
         });
  }

  void Extend(net::SteadyTime until) {
    if (resigned_) return;
    if (leading_ && !MayLead()) return Lose(kTooLate);
    if (loop_.Now() >= until) return Pause();
    lead_until_ = until;
    timer_ = loop_.After(-loop_.Since(until), [this] { Lose(kTooLate); });
    const bool elected = !std::exchange(leading_, true);
    Pause();
    if (!elected) return;
    LOG(INFO) << "Acquired " << label_ << " as " << identity_;
    if (callbacks_.elected) callbacks_.elected();
  }

  void Failed(std::string_view verb, const absl::Status& status) {
    ++failures_;
    log_.Failed(verb, status);
    Pause();
  }

  void Pause() {
    const absl::Duration period = options_.retry_period;
    step_ = loop_.After(leading_ ? period : RandomDuration(period, period * (1 + kJitter)),
                        [this] { Attempt(); });
  }

  void Lose(std::string_view why) {
    lead_until_ = net::SteadyTime::min();
    leading_ = false;
    may_hold_ = false;  // writes may still be in flight, so rivals should wait the term out
    step_ = {};
    timer_ = {};
    LOG(ERROR) << "Lost " << label_ << ": " << why;
    if (callbacks_.lost && !resigned_) callbacks_.lost();
  }

  void Release() {
    step_ = {};
    if (!may_hold_) return loop_.Stop();
    Call("GET", "", [this](absl::StatusOr<Lease> lease) {
      if (!lease.ok() || lease->holder != identity_) return loop_.Stop();
      lease->holder.clear();
      lease->duration_seconds = 1;
      lease->renewed = MicroTime(absl::Now());
      Call("PUT", lease->ToJson(), [this](const absl::StatusOr<Lease>& written) {
        // A renewal that we cancelled can still land in between.
        if (absl::IsAborted(written.status())) return Release();
        LOG_IF(INFO, written.ok()) << "Released " << label_;
        LOG_IF(WARNING, !written.ok())
            << "Cannot release " << label_ << ", so it will expire: " << written.status().message();
        loop_.Stop();
      });
    });
  }

  static constexpr std::string_view kTooLate =
      "it was not renewed within --leader-elect-renew-deadline";

  LeaseOptions options_;
  Callbacks callbacks_;
  const std::string identity_ = NewIdentity();
  std::string label_;
  FailureLog log_;

  std::atomic<net::SteadyTime> lead_until_ = net::SteadyTime::min();
  std::atomic<bool> resigned_ = false;
  std::atomic<int64_t> attempts_ = 0;
  std::atomic<int64_t> failures_ = 0;

  std::optional<Lease> seen_;
  net::SteadyTime seen_changed_;
  bool leading_ = false;
  bool may_hold_ = false;  // a claim of ours may have landed

  net::EventLoop loop_;
  std::unique_ptr<Client> client_;
  net::Pending step_;   // a request, or the pause before one
  net::Pending timer_;  // the end of our term, or of the time for releasing it
};

absl::StatusOr<std::unique_ptr<LeaderElector>> LeaderElector::Start(const Config& config,
                                                                    const std::string& user_agent,
                                                                    const LeaseOptions& options,
                                                                    Callbacks callbacks) {
  RETURN_IF_ERROR(Validate(options));
  auto campaign = std::make_unique<Campaign>(options, std::move(callbacks));
  RETURN_IF_ERROR(campaign->Connect(config, user_agent));
  return std::unique_ptr<LeaderElector>(new LeaderElector(std::move(campaign)));
}

LeaderElector::LeaderElector(std::unique_ptr<Campaign> campaign)
    : campaign_(std::move(campaign)), thread_(&Campaign::Run, campaign_.get()) {}

LeaderElector::~LeaderElector() {
  campaign_->Resign();
  thread_.join();
}

bool LeaderElector::MayLead() const { return campaign_->MayLead(); }

FeedStats LeaderElector::stats() const { return campaign_->stats(); }

const std::string& LeaderElector::identity() const { return campaign_->identity(); }

}  // namespace vpa::kube
