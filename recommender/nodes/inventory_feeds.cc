#include "recommender/nodes/inventory_feeds.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "base/status.h"
#include "kube/object_meta.h"
#include "kube/path.h"

namespace vpa::recommender {

using capacity::Inventory;
using capacity::Kind;
using capacity::Source;

class InventoryFeeds::KindStore : public kube::Store {
 public:
  KindStore(kube::Client& client, const Source& source, absl::Duration retry, InventoryFeeds& owner)
      : client_(client), source_(source), retry_(retry), owner_(owner) {
    if (source.part == Source::Part::kDiscovered) {
      Discover();
    } else if (source.part == Source::Part::kCustom) {
      Probe();
    } else if (source.id != Kind::kPod) {
      Start(source.api_version);
    }
  }

  const kube::Feed& Watch(kube::Store* also) {
    also_ = also;
    if (!feed_) Start(source_.api_version);
    return *feed_;
  }

  Kind kind() const { return source_.id; }
  bool settled() const { return feed_ ? feed_->synced() || feed_->stats().failures > 0 : absent_; }
  bool lacking() const { return feed_ ? !feed_->synced() && !forgone() : !absent_; }
  bool failing() const { return feed_ && feed_->stats().failing && !forgone(); }

  void BeginList() override {
    if (also_ != nullptr) also_->BeginList();
    owner_.Apply([this] {
      inventory().ForEachKey(kind(), [&](const std::string& key) { unseen_.insert(key); });
    });
  }

  void EndList() override {
    if (also_ != nullptr) also_->EndList();
    owner_.Apply([this] {
      for (const std::string& key : std::exchange(unseen_, {})) Erase(key);
      inventory().MarkListed(kind());
    });
  }

  absl::Status Upsert(kube::Value object) override {
    absl::Status status = also_ != nullptr ? also_->Upsert(object) : absl::OkStatus();
    absl::StatusOr<Inventory::Change> change =
        status.ok() ? inventory().Prepare(kind(), object) : status;
    status = change.status();
    owner_.Apply([this, key = kube::ObjectMeta::Of(object).FullName(),
                  change = std::move(change)]() mutable {
      unseen_.erase(key);
      if (change.ok()) Put(key, *std::move(change));
    });
    return status;
  }

  absl::Status Remove(kube::Value object) override {
    owner_.Apply([this, key = kube::ObjectMeta::Of(object).FullName()] { Erase(key); });
    return also_ != nullptr ? also_->Remove(object) : object.status();
  }

 private:
  Inventory& inventory() const { return owner_.inventory_; }
  // An older role does not allow every optional kind.
  bool forgone() const {
    return capacity::IsOptional(kind()) && feed_ && !feed_->synced() &&
           absl::IsPermissionDenied(feed_->status());
  }
  bool Announces() const {
    return kind() == Kind::kNode && inventory().Has(Kind::kNode) && owner_.listener_;
  }

  void Put(const std::string& key, Inventory::Change change) {
    if (!Announces()) return std::move(change)();
    std::optional<capacity::Node> before;
    if (const capacity::Node* known = capacity::FindIn(inventory().nodes, key)) before = *known;
    std::move(change)();
    const capacity::Node& after = inventory().nodes.at(key);
    if (before && before->uid == after.uid) return;
    if (before) owner_.listener_(*before, /*added=*/false);
    owner_.listener_(after, /*added=*/true);
  }

  void Erase(const std::string& key) {
    if (Announces() && inventory().nodes.contains(key)) {
      owner_.listener_(inventory().nodes.at(key), /*added=*/false);
    }
    inventory().Erase(kind(), key);
  }

  // Discovery is open to every account, unlike the kind itself.
  void Probe() {
    probe_ = client_.Send({.path = absl::StrCat("/apis/", source_.api_version)},
                          [this](const absl::StatusOr<kube::Value>& group) {
                            if (group.ok() ? Serves(*group) : !absl::IsNotFound(group.status())) {
                              return Start(source_.api_version);
                            }
                            absent_ = true;
                            probe_ = client_.loop().After(retry_, [this] { Probe(); });
                          });
  }

  // An upgrade of the kind's owner may take away the version that is being watched.
  void Discover() {
    const auto again = [this] { probe_ = client_.loop().After(retry_, [this] { Discover(); }); };
    if (feed_ && !absl::IsNotFound(feed_->status())) return again();
    probe_ = owner_.discovery_.Find(
        std::string(kube::GroupOf(source_.api_version)), std::string(source_.kind),
        [this, again](const absl::StatusOr<kube::Resource>& found) {
          absent_ = absl::IsNotFound(found.status());
          if (found.ok() && (!feed_ || feed_->options().api_version != found->api_version)) {
            Start(found->api_version);
          } else if (!feed_ && !absent_) {
            Start(source_.api_version);
          }
          again();
        });
  }

  bool Serves(kube::Value group) const {
    bool found = false;
    group.Get("resources").ForEachElement([&](kube::Value resource) {
      found |= resource.Get("name").String() == source_.resource;
    });
    return found;
  }

  void Start(std::string_view api_version) {
    const bool whole = source_.part != Source::Part::kMetadata;
    feed_.emplace(
        client_,
        kube::FeedOptions{.api_version = std::string(api_version),
                          .resource = std::string(source_.resource),
                          .accept = whole ? kube::Accept::kProtobuf : kube::Accept::kMetadata},
        *this);
  }

  kube::Client& client_;
  const Source& source_;
  const absl::Duration retry_;
  InventoryFeeds& owner_;
  absl::flat_hash_set<std::string> unseen_;  // so far, by the list under way
  kube::Store* also_ = nullptr;
  bool absent_ = false;
  net::Pending probe_;
  std::optional<kube::Feed> feed_;
};

InventoryFeeds::InventoryFeeds(kube::Client& client, std::span<const Kind> kinds,
                               absl::Duration retry, NodeListener listener)
    : listener_(std::move(listener)), discovery_(client, {}) {
  for (const Kind kind : kinds) {
    stores_.push_back(std::make_unique<KindStore>(client, capacity::SourceOf(kind), retry, *this));
  }
}

InventoryFeeds::~InventoryFeeds() = default;

const kube::Feed& InventoryFeeds::WatchPods(kube::Store* also) {
  return (*std::ranges::find(stores_, Kind::kPod, &KindStore::kind))->Watch(also);
}

void InventoryFeeds::Apply(Inventory::Change change) {
  if (frozen_) return held_back_.push_back(std::move(change));
  std::move(change)();
}

void InventoryFeeds::Thaw() {
  frozen_ = false;
  for (Inventory::Change& change : std::exchange(held_back_, {})) std::move(change)();
}

bool InventoryFeeds::settled() const { return std::ranges::all_of(stores_, &KindStore::settled); }

bool InventoryFeeds::failing() const { return std::ranges::any_of(stores_, &KindStore::failing); }

bool InventoryFeeds::Lacks(Kind kind) const {
  return std::ranges::any_of(
      stores_, [&](const auto& store) { return store->kind() == kind && store->lacking(); });
}

}  // namespace vpa::recommender
