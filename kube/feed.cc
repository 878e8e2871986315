#include "kube/feed.h"

#include <utility>

#include "absl/log/log.h"
#include "kube/object_meta.h"
#include "kube/path.h"
#include "kube/wire.h"

namespace vpa::kube {
namespace {

// A watch that ends sooner than this, with no event, did not work.
constexpr absl::Duration kShortWatch = absl::Seconds(1);
// One that lasted this long makes the next failure a new one, with a short backoff.
constexpr absl::Duration kSteadyWatch = absl::Seconds(10);
// Keeps a server that ends every watch after one event from making us spin.
constexpr absl::Duration kShortWatchPause = absl::Milliseconds(100);
// After this many watches in a row that fail at the same version, a list is the way on.
constexpr int kMaxFruitlessWatches = 3;
constexpr int kRejectionLinesPerMinute = 10;

std::string PathOf(const FeedOptions& options) {
  const std::string path = CollectionPath(options.api_version, options.resource, options.ns);
  return options.field_selector.empty() ? path
                                        : WithQuery(path, "fieldSelector", options.field_selector);
}

}  // namespace

Feed::Feed(Client& client, FeedOptions options, Store& store)
    : client_(client),
      options_(std::move(options)),
      store_(store),
      path_(PathOf(options_)),
      log_(options_.api_version, options_.resource, options_.ns),
      stats_(client.RegisterFeed(options_.resource)),
      step_(client.loop().After(absl::ZeroDuration(), [this] { List(); })) {}

Feed::~Feed() { stats_.failing = false; }

void Feed::List() {
  ++stats_.attempts;
  store_.BeginList();
  ListRequest request = {.path = path_, .accept = options_.accept};
  if (unpaged_) {
    request.page_size = 0;
    request.timeout = absl::Minutes(10);
  }
  step_ = client_.List(
      std::move(request),
      [this](const absl::StatusOr<Value>& item) {
        const absl::Status status = item.ok() ? store_.Upsert(*item) : item.status();
        if (!status.ok()) Reject(item.value_or(Value()), status);
      },
      [this](const absl::StatusOr<std::string>& version) { OnListed(version); });
}

void Feed::OnListed(const absl::StatusOr<std::string>& version) {
  if (absl::IsOutOfRange(version.status()) && !unpaged_) {
    // The pages took longer than the server keeps a snapshot, and would again.
    ++stats_.expired;
    unpaged_ = true;
    return Retry(&Feed::List);
  }
  unpaged_ = false;
  // A watch from no version would miss the deletions since the list.
  if (!version.ok() || version->empty()) {
    Fail("list",
         version.ok() ? absl::DataLossError("the list has no resourceVersion") : version.status());
    return Retry(&Feed::List);
  }
  version_ = *version;
  fruitless_watches_ = 0;
  synced_ = true;
  SetStatus(absl::OkStatus());
  store_.EndList();
  Watch();
}

void Feed::Watch() {
  ++stats_.attempts;
  watch_accepted_.reset();
  watch_had_event_ = false;
  step_ = client_.Watch({.path = path_,
                         .accept = options_.accept,
                         .resource_version = version_,
                         .duration = RandomDuration(absl::Minutes(5), absl::Minutes(10))},
                        {.accepted =
                             [this] {
                               watch_accepted_ = client_.loop().Now();
                               SetStatus(absl::OkStatus());
                               recovery_ =
                                   client_.loop().After(kShortWatch, [this] { log_.Recovered(); });
                             },
                         .event = [this](const WatchEvent& event) { OnEvent(event); },
                         .done = [this](absl::Status status) { OnWatchEnded(std::move(status)); }});
}

void Feed::OnEvent(const WatchEvent& event) {
  watch_had_event_ = true;
  absl::Status status;
  if (event.type == WatchEvent::Type::kUpsert) status = store_.Upsert(event.object);
  if (event.type == WatchEvent::Type::kDelete) status = store_.Remove(event.object);
  if (!status.ok()) Reject(event.object, status);
  version_ = event.resource_version;
}

void Feed::OnWatchEnded(absl::Status status) {
  recovery_ = {};
  const absl::Duration lasted =
      watch_accepted_ ? client_.loop().Since(*watch_accepted_) : absl::ZeroDuration();
  if (lasted >= kSteadyWatch) backoff_.Reset();
  if (watch_had_event_ || lasted >= kSteadyWatch) fruitless_watches_ = 0;

  if (status.ok()) {
    if (lasted >= kShortWatch) return Watch();
    if (watch_had_event_) {
      log_.Recovered();
      step_ = client_.loop().After(kShortWatchPause, [this] { Watch(); });
      return;
    }
    status = absl::UnavailableError("the server ended the watch at once");
  }
  if (absl::IsOutOfRange(status)) {
    ++stats_.expired;
    LOG_IF(INFO, stats_.expired == 1 || lasted >= kSteadyWatch || watch_had_event_)
        << "Listing " << options_.resource << " again: " << status.message();
    return Retry(&Feed::List);
  }
  Fail("watch", status);
  if (watch_accepted_ && !watch_had_event_) ++fruitless_watches_;
  const bool passing = absl::IsUnavailable(status) || absl::IsDeadlineExceeded(status) ||
                       absl::IsResourceExhausted(status) || absl::IsUnauthenticated(status);
  Retry(passing && fruitless_watches_ < kMaxFruitlessWatches ? &Feed::Watch : &Feed::List);
}

void Feed::Reject(Value object, const absl::Status& why) {
  ++stats_.rejected;
  if (!rejection_logged_ || client_.loop().Since(*rejection_logged_) >= absl::Minutes(1)) {
    rejection_logged_ = client_.loop().Now();
    rejections_logged_ = 0;
  }
  if (rejections_logged_ == kRejectionLinesPerMinute) return;
  const bool last = ++rejections_logged_ == kRejectionLinesPerMinute;
  const ObjectMeta meta = ObjectMeta::Of(object);
  const std::string name = meta.name.empty() ? "(name unreadable)" : meta.FullName();
  LOG(WARNING) << "Skipping " << options_.resource << " " << OneLine(name) << ": "
               << OneLine(why.message()) << (last ? " (no more are logged for a minute)" : "");
}

void Feed::Fail(std::string_view verb, const absl::Status& status) {
  ++stats_.failures;
  SetStatus(status);
  log_.Failed(verb, status);
}

void Feed::SetStatus(const absl::Status& status) {
  status_ = status;
  stats_.failing = !status.ok();
}

void Feed::Retry(void (Feed::*step)()) {
  step_ = client_.loop().After(backoff_.Next(), [this, step] { (this->*step)(); });
}

}  // namespace vpa::kube
