#include "tests/service/fake_api_server.h"

#include <algorithm>
#include <span>
#include <utility>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "kube/value.h"
#include "kube/wire.h"
#include "recommender/options.h"
#include "tests/service/objects.h"

namespace vpa::recommender {
namespace {

using Call = FakeApiServer::Call;

constexpr absl::Duration kLatency = absl::Milliseconds(1);
constexpr size_t kRecentRevisions = 200;

Call ParsePath(std::string_view verb, std::string_view path) {
  const std::vector<std::string> all = absl::StrSplit(path.substr(0, path.find('?')), '/');
  auto parts = std::span(all).subspan(std::min<size_t>(all.size(), all.at(1) == "api" ? 3 : 4));
  Call call = {.verb = std::string(verb)};
  if (parts.size() > 2 && parts[0] == "namespaces") {
    call.ns = parts[1];
    parts = parts.subspan(2);
  }
  if (!parts.empty()) call.resource = parts[0];
  if (parts.size() > 1) call.name = parts[1];
  if (parts.size() > 2) absl::StrAppend(&call.resource, "/", parts[2]);
  if (path.starts_with("/apis/metrics.k8s.io/")) call.resource = kPodMetrics;
  return call;
}

std::string FieldSelectorOf(std::string_view path) {
  const std::pair<std::string, std::string> parts = absl::StrSplit(path, "?fieldSelector=");
  return absl::StrReplaceAll(parts.second, {{"%21", "!"}, {"%3D", "="}});
}

// The selector has one term at most.
bool Selects(std::string_view selector, const Json& object) {
  if (selector.empty()) return true;
  std::pair<std::string_view, std::string_view> term = absl::StrSplit(selector, '=');
  const bool negated = absl::ConsumeSuffix(&term.first, "!");
  const Json::json_pointer field("/" + absl::StrReplaceAll(term.first, {{".", "/"}}));
  return (object.contains(field) && object.at(field) == Json(term.second)) != negated;
}

bool Differ(const Json& a, const Json& b, const char* field) {
  if (a.contains(field) != b.contains(field)) return true;
  return a.contains(field) && a.at(field) != b.at(field);
}

}  // namespace

// A request between its arrival and its answer.
class FakeApiServer::Exchange : public net::Operation {
 public:
  Exchange(net::EventLoop& loop, absl::AnyInvocable<void(const absl::Status&)> serve)
      : loop_(loop), serve_(std::move(serve)) {}

  void AnswerAfter(absl::Duration delay, absl::Status status) {
    if (!active()) return;
    timer_ = loop_.After(delay, [this, status = std::move(status)] { Finish(serve_, status); });
  }

 private:
  void OnCancel() override { timer_ = {}; }

  net::EventLoop& loop_;
  absl::AnyInvocable<void(const absl::Status&)> serve_;
  net::Pending timer_;
};

class FakeApiServer::Watcher : public net::Operation {
 public:
  Watcher(FakeApiServer& server, const kube::WatchRequest& request, kube::WatchCallbacks callbacks)
      : server_(server),
        call_(ParsePath("watch", request.path)),
        selector_(FieldSelectorOf(request.path)),
        from_(std::stoll(request.resource_version)),
        callbacks_(std::move(callbacks)),
        step_(server.Admit(call_, absl::InfiniteDuration(),
                           [this](const absl::Status& status) { Begin(status); })) {}

  void Offer(const RevisionPtr& revision) {
    const auto& [resource, ns, name] = revision->key;
    if (resource != call_.resource || (!call_.ns.empty() && ns != call_.ns) ||
        revision->version <= from_ || !Selects(selector_, revision->object)) {
      return;
    }
    unsent_.push_back(revision);
    if (!step_.active()) step_ = server_.loop_.After(kLatency, [this] { Deliver(); });
  }

 private:
  void OnCancel() override { step_ = {}; }

  void Begin(absl::Status status) {
    if (!server_.recent_.empty() && server_.recent_.front()->version > from_ + 1) {
      status.Update(absl::OutOfRangeError("too old resource version"));
    }
    if (!status.ok()) return Finish(callbacks_.done, status);
    server_.watchers_.push_back(std::static_pointer_cast<Watcher>(shared_from_this()));
    for (const RevisionPtr& revision : server_.recent_) Offer(revision);
    callbacks_.accepted();
  }

  void Deliver() {
    const auto keep = shared_from_this();
    for (const RevisionPtr& revision : std::exchange(unsent_, {})) {
      if (!active()) return;
      const std::string frame =
          absl::StrCat(R"({"type":")", revision->deleted ? "DELETED" : "MODIFIED", R"(","object":)",
                       revision->text, "}");
      callbacks_.event(kube::WatchEvent::Parse(document_, kube::Encoding::kJson, frame).value());
    }
  }

  FakeApiServer& server_;
  const Call call_;
  const std::string selector_;
  const int64_t from_;
  kube::WatchCallbacks callbacks_;
  kube::Document document_;
  std::vector<RevisionPtr> unsent_;
  net::Pending step_;
};

class FakeApiServer::Connection : public kube::Client {
 public:
  explicit Connection(FakeApiServer& server) : server_(server) {}

  net::Pending Send(kube::Request request,
                    absl::AnyInvocable<void(absl::StatusOr<kube::Value>)> done) override {
    static const std::map<std::string_view, std::string_view> kVerbs = {
        {"GET", "get"}, {"POST", "create"}, {"PATCH", "patch"}, {"DELETE", "delete"}};
    Call call = ParsePath(kVerbs.at(request.method), request.path);
    if (call.verb == "create") {
      call.name = Parse(request.body).Get("metadata").Get("name").String();
    }
    const absl::Duration timeout = request.timeout;
    if (call.verb != "get" && server_.reply_delay_ > absl::ZeroDuration()) {
      return loop().After(server_.reply_delay_, [this, reply = server_.Serve(call, request),
                                                 done = std::move(done)]() mutable {
        reply.ok() ? done(Parse(*reply)) : done(reply.status());
      });
    }
    return server_.Admit(call, timeout,
                         [this, call, request = std::move(request),
                          done = std::move(done)](const absl::Status& fault) mutable {
                           if (!fault.ok()) return done(fault);
                           const absl::StatusOr<std::string> reply = server_.Serve(call, request);
                           reply.ok() ? done(Parse(*reply)) : done(reply.status());
                         });
  }

  net::Pending List(kube::ListRequest request,
                    absl::AnyInvocable<void(absl::StatusOr<kube::Value>)> item,
                    absl::AnyInvocable<void(absl::StatusOr<std::string>)> done) override {
    const Call call = ParsePath("list", request.path);
    return server_.Admit(
        call, request.timeout,
        [this, call, selector = FieldSelectorOf(request.path), item = std::move(item),
         done = std::move(done)](const absl::Status& fault) mutable {
          if (!fault.ok()) return done(fault);
          for (const std::string& text : server_.Items(call, selector)) item(Parse(text));
          done(absl::StrCat(server_.version_));
        });
  }

  net::Pending Watch(const kube::WatchRequest& request, kube::WatchCallbacks callbacks) override {
    return net::Pending(std::make_shared<Watcher>(server_, request, std::move(callbacks)));
  }

  net::EventLoop& loop() const override { return server_.loop_; }
  kube::ClientStats stats() const override { return {}; }

 private:
  kube::Value Parse(std::string_view text) {
    return document_.Parse(kube::Encoding::kJson, text).value();
  }

  FakeApiServer& server_;
  kube::Document document_;
};

bool FakeApiServer::Filter::Matches(const Call& call) const {
  const bool writes = call.verb == "create" || call.verb == "patch";
  return (verb.empty() || verb == call.verb || (verb == "write" && writes)) &&
         (resource.empty() || resource == call.resource) && (!ns || *ns == call.ns);
}

std::unique_ptr<kube::Client> FakeApiServer::Connect() {
  return std::make_unique<Connection>(*this);
}

void FakeApiServer::Put(std::string_view resource, std::string_view object) {
  Json parsed = Json::parse(object);
  const Json& meta = parsed.at("metadata");
  const Key key(resource, meta.value("namespace", ""), meta.value("name", ""));
  Commit(key, std::move(parsed));
}

void FakeApiServer::Edit(std::string_view resource, std::string_view ns, std::string_view name,
                         std::string_view merge_patch) {
  const Key key(resource, ns, name);
  Json object = objects_.at(key)->object;
  object.merge_patch(Json::parse(merge_patch));
  Commit(key, std::move(object));
}

void FakeApiServer::Delete(std::string_view resource, std::string_view ns, std::string_view name) {
  const Key key(resource, ns, name);
  Commit(key, objects_.at(key)->object, /*deleted=*/true);
}

void FakeApiServer::Delete(std::string_view resource, std::string_view last_state) {
  Json parsed = Json::parse(last_state);
  const Json& meta = parsed.at("metadata");
  const Key key(resource, meta.value("namespace", ""), meta.value("name", ""));
  Commit(key, std::move(parsed), /*deleted=*/true);
}

void FakeApiServer::SetUsage(std::string_view ns, std::string_view pod, Usage usage) {
  usage_[{std::string(ns), std::string(pod)}] = std::move(usage);
}

void FakeApiServer::Fail(const Filter& filter, absl::StatusCode code, int times) {
  faults_.push_back({filter, code, times});
}

void FakeApiServer::Hang(const Filter& filter) { faults_.push_back({filter}); }

void FakeApiServer::Heal() {
  faults_.clear();
  for (const std::weak_ptr<Exchange>& entry : std::exchange(hanging_, {})) {
    if (const auto exchange = entry.lock()) exchange->AnswerAfter(kLatency, absl::OkStatus());
  }
}

Json FakeApiServer::Get(std::string_view resource, std::string_view ns,
                        std::string_view name) const {
  const auto found = objects_.find(Key(resource, ns, name));
  return found == objects_.end() ? Json() : found->second->object;
}

std::vector<Json> FakeApiServer::All(std::string_view resource) const {
  std::vector<Json> all;
  for (const auto& [key, revision] : objects_) {
    if (std::get<0>(key) == resource) all.push_back(revision->object);
  }
  return all;
}

std::vector<Call> FakeApiServer::Calls(const Filter& filter) const {
  std::vector<Call> calls;
  for (const Call& call : calls_) {
    if (filter.Matches(call)) calls.push_back(call);
  }
  return calls;
}

net::Pending FakeApiServer::Admit(Call call, absl::Duration timeout,
                                  absl::AnyInvocable<void(const absl::Status&)> serve) {
  call.time = loop_.clock().WallTime();
  auto exchange = std::make_shared<Exchange>(loop_, std::move(serve));
  const auto fault = std::ranges::find_if(
      faults_, [&](const Fault& one) { return one.times > 0 && one.filter.Matches(call); });
  if (fault == faults_.end()) {
    exchange->AnswerAfter(kLatency, absl::OkStatus());
  } else if (fault->code) {
    --fault->times;
    exchange->AnswerAfter(kLatency, absl::Status(*fault->code, "injected fault"));
  } else {
    hanging_.push_back(exchange);
    exchange->AnswerAfter(timeout, absl::DeadlineExceededError("no reply in time"));
  }
  calls_.push_back(std::move(call));
  return net::Pending(std::move(exchange));
}

absl::StatusOr<std::string> FakeApiServer::Serve(const Call& call, const kube::Request& request) {
  const Key key(call.resource.substr(0, call.resource.find('/')), call.ns, call.name);
  const auto found = objects_.find(key);
  if (call.verb == "create") {
    if (found != objects_.end()) return absl::AbortedError(call.name + " already exists");
    return Commit(key, Json::parse(request.body))->text;
  }
  if (found == objects_.end()) return absl::NotFoundError(call.name + " not found");
  if (call.verb == "get") return found->second->text;
  Json object = found->second->object;
  if (request.content_type == kube::kMergePatchType) {
    object.merge_patch(Json::parse(request.body));
  } else if (call.verb == "patch") {
    CHECK_EQ(request.content_type, kube::kJsonPatchType);
    const Json patch = Json::parse(request.body);
    try {
      object.patch_inplace(patch);
    } catch (const Json::exception& error) {
      return absl::InvalidArgumentError(error.what());  // 422, also for a failed test
    }
  }
  return Commit(key, std::move(object), /*deleted=*/call.verb == "delete")->text;
}

std::vector<std::string> FakeApiServer::Items(const Call& call,
                                              std::string_view field_selector) const {
  const auto in_scope = [&](std::string_view ns) { return call.ns.empty() || ns == call.ns; };
  std::vector<std::string> items;
  if (call.resource == kPodMetrics) {
    for (const auto& [pod, usage] : usage_) {
      if (!in_scope(pod.first)) continue;
      items.push_back(absl::StrFormat(
          R"({"metadata":{"namespace":"%s","name":"%s"},"timestamp":"%s",
          "containers":[{"name":"%s","usage":{"cpu":"%dm","memory":"%d"}}]})",
          pod.first, pod.second, Timestamp(usage.time.value_or(loop_.clock().WallTime())),
          usage.container, usage.millicores, usage.bytes));
    }
    return items;
  }
  for (const auto& [key, revision] : objects_) {
    if (std::get<0>(key) == call.resource && in_scope(std::get<1>(key)) &&
        Selects(field_selector, revision->object)) {
      items.push_back(revision->text);
    }
  }
  return items;
}

FakeApiServer::RevisionPtr FakeApiServer::Commit(const Key& key, Json object, bool deleted) {
  const auto& [resource, ns, name] = key;
  int64_t generation = 1;
  std::string uid = absl::StrCat("uid-", ++version_);
  if (const auto found = objects_.find(key); found != objects_.end()) {
    const Json& old = found->second->object;
    // A checkpoint's status is no subresource, so it counts as the spec does.
    const bool changed = Differ(old, object, "spec") ||
                         (resource == kCheckpointResource && Differ(old, object, "status"));
    generation = old.at("metadata").at("generation").get<int64_t>() + (changed ? 1 : 0);
    uid = old.at("metadata").at("uid").get<std::string>();
  }
  Json& meta = object["metadata"];
  if (!ns.empty()) meta["namespace"] = ns;
  meta["uid"] = uid;
  meta["generation"] = generation;
  meta["resourceVersion"] = absl::StrCat(version_);
  std::string text = ToText(object);
  auto revision = std::make_shared<const Revision>(
      Revision{key, version_, deleted, std::move(object), std::move(text)});

  objects_[key] = revision;
  if (deleted) objects_.erase(key);
  recent_.push_back(revision);
  if (recent_.size() > kRecentRevisions) recent_.pop_front();
  std::erase_if(watchers_, [](const auto& entry) { return entry.expired(); });
  for (const std::weak_ptr<Watcher>& entry : watchers_) entry.lock()->Offer(revision);
  return revision;
}

}  // namespace vpa::recommender
