#include "kube/discovery.h"

#include <atomic>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/kube/api_fixture.h"

namespace vpa::kube {
namespace {

using enum absl::StatusCode;
using net::Is;
using Routes = std::map<std::string, std::string>;

const Routes kAggregated = {
    {"/api", R"({"kind":"APIGroupDiscoveryList","items":[{"versions":[{"version":"v1","resources":[
        {"resource":"nodes","responseKind":{"kind":"Node"},"scope":"Cluster"}]}]}]})"},
    {"/apis", R"({"kind":"APIGroupDiscoveryList","items":[
        {"metadata":{"name":"down.io"},"versions":[{"version":"v1","freshness":"Stale"}]},
        {"metadata":{"name":"x.io"},"versions":[
          {"version":"v2","resources":[
            {"resource":"things","responseKind":{"kind":"Thing"},"scope":"Namespaced"}]},
          {"version":"v1","resources":[
            {"resource":"things","responseKind":{"kind":"Thing"},"scope":"Namespaced"},
            {"resource":"olds","responseKind":{"kind":"Old"},"scope":"Namespaced"}]}]}]})"}};

const Routes kLegacy = {
    {"/api", R"({"kind":"APIVersions","versions":["v1"]})"},
    {"/api/v1", R"({"kind":"APIResourceList","resources":[{"name":"nodes","kind":"Node"}]})"},
    {"/apis", R"({"kind":"APIGroupList","groups":[{"name":"down.io","versions":[{"version":"v1"}]},
        {"name":"x.io","versions":[{"version":"v1"},{"version":"v2"}],
         "preferredVersion":{"version":"v2"}}]})"},
    {"/apis/x.io/v1", R"({"kind":"APIResourceList","resources":[
        {"name":"things","kind":"Thing","namespaced":true},
        {"name":"olds","kind":"Old","namespaced":true}]})"},
    {"/apis/x.io/v2", R"({"kind":"APIResourceList","resources":[
        {"name":"things/status","kind":"Thing","namespaced":true},
        {"name":"things","kind":"Thing","namespaced":true}]})"}};

class DiscoveryTest : public ApiFixture {
 protected:
  void Start(const Routes& routes, Discovery::Options options) {
    discovery_.reset();
    Serve([this, routes](const net::SeenRequest& request, net::Responder& peer) {
      const auto found = routes.find(request.target);
      down_ || found == routes.end() ? peer.Reply(404, "") : peer.Reply(200, found->second);
    });
    discovery_.emplace(*client_, options);
  }

  absl::StatusOr<Resource> Find(std::string group, std::string kind) {
    absl::StatusOr<Resource> result;
    Await(discovery_->Find(std::move(group), std::move(kind),
                           [&](const auto& found) { result = found; }));
    return result;
  }

  void TearDown() override { discovery_.reset(); }

  std::atomic<bool> down_ = false;
  std::optional<Discovery> discovery_;
};

TEST_F(DiscoveryTest, BothFormsGiveTheSameAnswersFromOneFetch) {
  for (const auto& [routes, requests] : {std::pair(kAggregated, 2), std::pair(kLegacy, 6)}) {
    Start(routes, {.max_age_on_miss = absl::Hours(1)});
    const net::Pending concurrent = discovery_->Find("", "Node", [](const auto&) {});
    EXPECT_THAT(Find("x.io", "Thing").value(), testing::FieldsAre("x.io/v2", "things"));
    EXPECT_THAT(Find("x.io", "Old").value(), testing::FieldsAre("x.io/v1", "olds"));
    EXPECT_THAT(Find("", "Node").value(), testing::FieldsAre("v1", "nodes"));
    EXPECT_THAT(Find("x.io", "No").status(),
                Is(kNotFound, R"(no matches for kind "No" in group "x.io")"));
    EXPECT_THAT(Find("no.io", "Thing").status(), Is(kNotFound));
    EXPECT_THAT(Find("down.io", "Thing").status(), Is(kUnavailable, "down.io/v1"));
    EXPECT_EQ(Targets().size(), requests);
  }
}

TEST_F(DiscoveryTest, AMissRefreshesAndAnOutageKeepsWhatWasKnown) {
  Start(kAggregated, {.max_age_on_miss = absl::ZeroDuration()});
  EXPECT_THAT(Find("x.io", "No").status(), Is(kNotFound));
  down_ = true;
  EXPECT_THAT(Find("x.io", "No").status(), Is(kUnavailable));
  EXPECT_EQ(Find("x.io", "Thing").value().name, "things");
  EXPECT_EQ(Targets().size(), 4);
}

TEST_F(DiscoveryTest, AnUnrelatedReplyIsNotAnEmptyCatalog) {
  Start({{"/api", "{}"}, {"/apis", "{}"}}, {});
  EXPECT_THAT(Find("x.io", "Thing").status(), Is(kUnavailable));
}

}  // namespace
}  // namespace vpa::kube
