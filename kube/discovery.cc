#include "kube/discovery.h"

#include <algorithm>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/strip.h"
#include "base/status.h"
#include "kube/path.h"

namespace vpa::kube {
namespace {

// How long a failure to reach discovery at all is repeated to callers.
constexpr absl::Duration kMaxFailureAge = absl::Seconds(1);
constexpr size_t kMaxGroupVersions = 10'000;

std::string ApiVersion(std::string_view group, std::string_view version) {
  return absl::StrCat(group, group.empty() ? "" : "/", version);
}

}  // namespace

// One reading of everything that the server offers.
class Discovery::Fetch : public net::Operation {
 public:
  Fetch(Client& client, absl::AnyInvocable<void(Catalog)> done)
      : client_(client), done_(std::move(done)) {
    Get("/api", catalog_.core_status, [this](Value root) { return ReadRoot(root); });
    Get("/apis", catalog_.named_status, [this](Value root) { return ReadRoot(root); });
  }

 private:
  // What one group version serves.
  struct Version {
    std::string group;
    std::string api_version;
    std::vector<std::pair<std::string, Resource>> kinds;
    absl::Status status;
  };

  void Get(const std::string& path, absl::Status& outcome,
           absl::AnyInvocable<absl::Status(Value)> read) {
    ++unanswered_;
    requests_.push_back(client_.Send(
        {.path = path, .accept = Accept::kDiscovery, .timeout = absl::Seconds(30)},
        [this, path, &outcome, read = std::move(read)](const absl::StatusOr<Value>& reply) mutable {
          absl::Status status = reply.ok() ? read(*reply) : reply.status();
          if (reply.ok()) status.Update(reply->status());
          // NotFound is reserved for a kind that surely does not exist.
          if (!status.ok()) {
            outcome = absl::UnavailableError(
                absl::StrCat("cannot discover ", path, ": ", status.message()));
          }
          if (--unanswered_ == 0) Conclude();
        }));
  }

  absl::Status ReadRoot(Value root) {
    const std::string_view kind = root.Get("kind").String();
    if (kind == "APIGroupDiscoveryList") {
      root.Get("items").ForEachElement([this](Value group) { ReadAggregatedGroup(group); });
    } else if (kind == "APIVersions") {
      root.Get("versions").ForEachElement([this](Value name) { FetchLegacy("", name.String()); });
    } else if (kind == "APIGroupList") {
      root.Get("groups").ForEachElement([this](Value group) { ReadLegacyGroup(group); });
    } else {
      return absl::DataLossError("the reply is not a list of API groups");
    }
    if (versions_.size() < kMaxGroupVersions) return absl::OkStatus();
    return absl::DataLossError(absl::StrCat("it reaches ", kMaxGroupVersions, " group versions"));
  }

  // Versions come in order of preference.
  void ReadAggregatedGroup(Value group) {
    const std::string name(group.Get("metadata").Get("name").String());
    group.Get("versions").ForEachElement([&](Value entry) {
      Version& version = versions_.emplace_back(
          Version{.group = name, .api_version = ApiVersion(name, entry.Get("version").String())});
      if (entry.Get("freshness").String() == "Stale") {
        version.status =
            absl::UnavailableError(absl::StrCat("the API server cannot reach ", version.api_version,
                                                "; see `kubectl get apiservices`"));
      }
      entry.Get("resources").ForEachElement([&](Value resource) {
        version.kinds.emplace_back(
            resource.Get("responseKind").Get("kind").String(),
            Resource{.api_version = version.api_version,
                     .name = std::string(resource.Get("resource").String())});
      });
    });
  }

  void ReadLegacyGroup(Value group) {
    const std::string_view name = group.Get("name").String();
    const std::string_view preferred = group.Get("preferredVersion").Get("version").String();
    if (!preferred.empty()) FetchLegacy(name, preferred);
    group.Get("versions").ForEachElement([&](Value entry) {
      const std::string_view version = entry.Get("version").String();
      if (version != preferred) FetchLegacy(name, version);
    });
  }

  void FetchLegacy(std::string_view group, std::string_view name) {
    if (versions_.size() >= kMaxGroupVersions) return;
    Version& version = versions_.emplace_back(
        Version{.group = std::string(group), .api_version = ApiVersion(group, name)});
    const std::string path(absl::StripSuffix(CollectionPath(version.api_version, "", ""), "/"));
    Get(path, version.status, [&version](Value list) {
      if (list.Get("kind").String() != "APIResourceList") {
        return absl::DataLossError("the reply is not a list of resources");
      }
      list.Get("resources").ForEachElement([&](Value resource) {
        const std::string_view plural = resource.Get("name").String();
        if (absl::StrContains(plural, '/')) return;  // a subresource
        version.kinds.emplace_back(
            resource.Get("kind").String(),
            Resource{.api_version = version.api_version, .name = std::string(plural)});
      });
      return absl::OkStatus();
    });
  }

  void Conclude() {
    for (Version& version : std::exchange(versions_, {})) {
      Group& group = catalog_.groups[version.group];
      group.status.Update(version.status);
      for (auto& [kind, resource] : version.kinds) {
        if (!kind.empty()) group.kinds.try_emplace(std::move(kind), std::move(resource));
      }
    }
    Finish(done_, std::move(catalog_));
  }

  Client& client_;
  absl::AnyInvocable<void(Catalog)> done_;
  Catalog catalog_;
  std::deque<Version> versions_;  // in order of preference within each group
  int unanswered_ = 0;
  std::vector<net::Pending> requests_;
};

net::Pending Discovery::Find(std::string group, std::string kind,
                             absl::AnyInvocable<void(absl::StatusOr<Resource>)> done) {
  net::EventLoop& loop = client_.loop();
  if (fetched_) {
    absl::StatusOr<Resource> cached = LookUp(group, kind);
    absl::Duration max_age = cached.ok() ? options_.max_age : options_.max_age_on_miss;
    if (!cached.ok() && !(catalog_.core_status.ok() && catalog_.named_status.ok())) {
      max_age = std::min(max_age, kMaxFailureAge);
    }
    if (loop.Since(*fetched_) < max_age) {
      return loop.After(absl::ZeroDuration(), [cached = std::move(cached),
                                               done = std::move(done)]() mutable { done(cached); });
    }
  }
  if (!fetch_.active()) {
    fetch_ = net::Pending(
        std::make_shared<Fetch>(client_, [this](Catalog fresh) { Adopt(std::move(fresh)); }));
  }
  return waiters_.Add(
      [this, group = std::move(group), kind = std::move(kind),
       done = std::move(done)](const absl::Status&) mutable { done(LookUp(group, kind)); });
}

absl::StatusOr<Resource> Discovery::LookUp(const std::string& group,
                                           const std::string& kind) const {
  if (const auto found = catalog_.groups.find(group); found != catalog_.groups.end()) {
    const Group& offered = found->second;
    if (const auto match = offered.kinds.find(kind); match != offered.kinds.end()) {
      return match->second;
    }
    RETURN_IF_ERROR(offered.status);
  }
  RETURN_IF_ERROR(group.empty() ? catalog_.core_status : catalog_.named_status);
  return absl::NotFoundError(
      absl::StrFormat(R"(no matches for kind "%s" in group "%s")", kind, group));
}

void Discovery::Adopt(Catalog fresh) {
  // Kinds that the new answer could not list are kept from the old one.
  for (auto& [name, old] : catalog_.groups) {
    const auto found = fresh.groups.find(name);
    if (!(name.empty() ? fresh.core_status : fresh.named_status).ok() ||
        (found != fresh.groups.end() && !found->second.status.ok())) {
      fresh.groups[name].kinds.merge(old.kinds);
    }
  }
  catalog_ = std::move(fresh);
  fetched_ = client_.loop().Now();
  fetch_ = {};
  waiters_.Notify(absl::OkStatus());
}

}  // namespace vpa::kube
