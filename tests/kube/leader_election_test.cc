#include "kube/leader_election.h"

#include <atomic>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/net/fake_server.h"
#include "tests/net/harness.h"

namespace vpa::kube {
namespace {

using net::WaitUntil;
using testing::HasSubstr;

// Stores one Lease, with the API server's optimistic locking.
class LeaseServer {
 public:
  std::string url() const { return server_.url(); }
  std::vector<net::SeenRequest> requests() const { return server_.requests(); }

  std::string spec() const {
    const std::lock_guard lock(mutex_);
    return spec_;
  }
  // As another client's write. An empty spec deletes the Lease.
  void Write(std::string spec) {
    const std::lock_guard lock(mutex_);
    spec_ = std::move(spec);
    ++version_;
  }
  // Makes that write between the next read and the write that follows it.
  void WriteAfterNextRead(std::string spec) {
    const std::lock_guard lock(mutex_);
    racing_spec_ = std::move(spec);
  }
  void Ignore(std::string user_agent) {
    const std::lock_guard lock(mutex_);
    ignored_.insert(std::move(user_agent));
  }

 private:
  void Handle(const net::SeenRequest& request, net::Responder& peer) {
    const std::lock_guard lock(mutex_);
    if (ignored_.contains(request.Header("user-agent"))) return;
    if (request.method != "POST" && spec_.empty()) return peer.Reply(404, "");
    if (request.method != "GET") {
      Document document;
      const Value lease = document.Parse(Encoding::kJson, request.body).value();
      if (lease.Get("metadata").Get("resourceVersion").String() !=
          (spec_.empty() ? "" : absl::StrCat(version_))) {
        return peer.Reply(409, "");
      }
      spec_ = lease.Get("spec").Json();
      ++version_;
    }
    peer.Reply(200, absl::StrFormat(
                        R"({"metadata":{"resourceVersion":"%d","labels":{"a":"b"}},"spec":%s})",
                        version_, spec_));
    if (racing_spec_.empty()) return;
    spec_ = std::exchange(racing_spec_, "");
    ++version_;
  }

  mutable std::mutex mutex_;
  std::string spec_;
  std::string racing_spec_;
  int version_ = 0;
  std::set<std::string> ignored_;
  net::FakeServer server_{[this](auto& request, auto& peer) { Handle(request, peer); }};
};

// Nothing expires under these, however slow the machine.
const LeaseOptions kPatient = {.lease_duration = absl::Hours(1),
                               .renew_deadline = absl::Minutes(30),
                               .retry_period = absl::Milliseconds(10)};

struct Replica {
  Replica(const LeaseServer& server, const std::string& name,
          const LeaseOptions& options = kPatient)
      : elector(LeaderElector::Start({.server = server.url()}, name, options,
                                     {[this] { elected = true; }, [this] { lost = true; }})
                    .value()) {}

  void AwaitElection() const {
    WaitUntil([this] { return elected.load(); });
  }
  void AwaitAttempts(int count) const {
    const int64_t goal = elector->stats().attempts + count;
    WaitUntil([&] { return elector->stats().attempts >= goal; });
  }

  std::atomic<bool> elected = false;
  std::atomic<bool> lost = false;
  std::unique_ptr<LeaderElector> elector;
};

std::string HeldBy(std::string_view holder, int seconds) {
  return absl::StrFormat(R"({"holderIdentity":"%s","leaseDurationSeconds":%d,"leaseTransitions":4,)"
                         R"("renewTime":"2000-01-01T00:00:00.000000Z"})",
                         holder, seconds);
}

TEST(LeaderElectionTest, RefusesTimingsThatCouldOverlap) {
  const auto refused = [](const char* flag) {
    return net::Is(absl::StatusCode::kInvalidArgument, flag);
  };
  EXPECT_EQ(Validate(LeaseOptions()), absl::OkStatus());
  EXPECT_THAT(Validate({.renew_deadline = absl::Seconds(15)}), refused("lease-duration"));
  EXPECT_THAT(Validate({.retry_period = absl::Seconds(9)}), refused("retry-period"));
  EXPECT_THAT(Validate({.retry_period = absl::ZeroDuration()}), refused("retry-period"));
}

TEST(LeaderElectionTest, CreatesRenewsAndHandsOver) {
  LeaseServer server;
  Replica first(server, "first");
  first.AwaitElection();
  Replica second(server, "second");
  first.AwaitAttempts(3);
  second.AwaitAttempts(3);
  EXPECT_TRUE(first.elector->MayLead());
  EXPECT_FALSE(second.elector->MayLead());
  EXPECT_THAT(
      server.spec(),
      testing::ContainsRegex(R"("renewTime":"[-0-9]+T[:0-9]+\.[0-9]{6}Z","leaseTransitions":0)"));

  first.elector.reset();
  second.AwaitElection();
  EXPECT_FALSE(first.lost);
  EXPECT_THAT(server.spec(), HasSubstr(second.elector->identity()));
  EXPECT_THAT(server.spec(), HasSubstr(R"("leaseTransitions":1)"));
  second.elector.reset();
  EXPECT_THAT(server.spec(), HasSubstr(R"("holderIdentity":"","leaseDurationSeconds":1,)"));
  EXPECT_THAT(server.requests().back().body, HasSubstr(R"("labels":{"a":"b"})"));
}

TEST(LeaderElectionTest, WaitsOutTheHoldersOwnDurationOnOurClock) {
  LeaseServer server;
  server.Write(HeldBy("upstream", 1));
  const net::EventLoop clock;
  const net::SteadyTime start = clock.Now();
  const Replica replica(server, "ours");
  replica.AwaitElection();
  EXPECT_GE(clock.Since(start), absl::Seconds(1));
  EXPECT_THAT(server.spec(), HasSubstr(R"("leaseTransitions":5)"));
}

TEST(LeaderElectionTest, LosingARaceLeavesTheWinnersLeaseAloneEvenIfItIsDeleted) {
  LeaseServer server;
  server.Write(HeldBy("", 1));
  server.WriteAfterNextRead(HeldBy("winner", 3600));
  Replica replica(server, "ours");
  replica.AwaitAttempts(4);
  EXPECT_EQ(server.requests().at(1).method, "PUT");
  EXPECT_EQ(server.spec(), HeldBy("winner", 3600));
  server.Write("");
  replica.AwaitAttempts(3);
  replica.elector.reset();
  EXPECT_FALSE(replica.elected);
  EXPECT_EQ(server.spec(), "");
}

TEST(LeaderElectionTest, ALeaderSurvivesAnEditOrADeletionButNotARival) {
  LeaseServer server;
  const Replica replica(server, "ours");
  replica.AwaitElection();
  for (const std::string& spec : {server.spec(), std::string()}) {
    server.Write(spec);
    replica.AwaitAttempts(3);
    EXPECT_TRUE(replica.elector->MayLead());
    EXPECT_THAT(server.spec(), HasSubstr(replica.elector->identity()));
  }
  server.Write(HeldBy("rival", 3600));
  WaitUntil([&] { return replica.lost.load(); });
  EXPECT_FALSE(replica.elector->MayLead());
}

TEST(LeaderElectionTest, ACutOffLeaderStopsBeforeARivalStarts) {
  LeaseServer server;
  const Replica first(server, "first",
                      {.lease_duration = absl::Seconds(2),
                       .renew_deadline = absl::Seconds(1),
                       .retry_period = absl::Milliseconds(20)});
  first.AwaitElection();
  const Replica second(server, "second");
  server.Ignore("first");
  WaitUntil([&] {
    const bool taken_over = second.elector->MayLead();
    EXPECT_FALSE(taken_over && first.elector->MayLead());
    return taken_over && first.lost;
  });
}

TEST(LeaderElectionTest, MayLeadLapsesEvenWhileItsThreadIsStuck) {
  LeaseServer server;
  std::atomic<bool> stuck = false;
  const auto elector = LeaderElector::Start({.server = server.url()}, "ours",
                                            {.renew_deadline = absl::Seconds(1),
                                             .retry_period = absl::Milliseconds(20)},
                                            {.elected =
                                                 [&] {
                                                   stuck = true;
                                                   WaitUntil([&] { return !stuck; });
                                                 }})
                           .value();
  WaitUntil([&] { return stuck && !elector->MayLead(); });
  EXPECT_THAT(server.spec(), HasSubstr(elector->identity()));
  stuck = false;
}

}  // namespace
}  // namespace vpa::kube
