#include "api/dispatcher.h"

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_set.h"
#include "absl/hash/hash.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "api/input.h"
#include "base/status.h"
#include "explain/explain.h"

namespace vpa::api {
namespace {

using explain::Detail;

// How many workloads are looked at in one turn of the loop.
constexpr size_t kChunk = 100;
constexpr int kDefaultPageSize = 100;
constexpr int kMaxPageSize = 500;
// Keeps a page under the 4 MiB that clients accept by default. A container takes at most 10 KB
// with its histograms, and 2 KB without.
constexpr size_t ContainersPerPage(Detail detail) { return detail == Detail::kFull ? 300 : 1500; }

absl::Status NotServing() {
  return absl::UnavailableError(
      "this replica is not serving: it is a standby, or is starting or stopping; ask the leader");
}

absl::Status CheckNamespace(std::string& ns) {
  if (ns.empty()) ns = "default";
  return CheckName("namespace", ns);
}

// A token names the last report of its page, so it tells the caller nothing new.
std::string PageToken(const Report& last) {
  return absl::WebSafeBase64Escape(absl::StrCat("1\n", last.ns, "\n", last.name));
}

absl::StatusOr<Name> ParsePageToken(std::string_view token) {
  if (token.empty()) return Name();
  if (std::string text; absl::WebSafeBase64Unescape(token, &text)) {
    const std::vector<std::string> parts = absl::StrSplit(text, '\n');
    if (parts.size() == 3 && parts[0] == "1") return Name{parts[1], parts[2]};
  }
  return absl::InvalidArgumentError("page_token is not one that this API gave; start without it");
}

// With `tuning`, what those settings would give.
Report Describe(const Name& name, const WorkloadView& view, Detail detail,
                const Tuning* tuning = nullptr) {
  Report report = {.ns = name.ns,
                   .name = name.name,
                   .target_kind = std::string(view.target_kind),
                   .target_name = std::string(view.target_name),
                   .update_mode = std::string(view.update_mode),
                   .pods = view.pods};
  const engine::Workload& workload = *view.workload;
  engine::Settings settings = workload.settings();
  if (tuning != nullptr) Apply(*tuning, settings);
  report.explanation = explain::Explain(workload, workload.Preview(settings), detail);
  return report;
}

bool HasPolicy(const WorkloadView& view, const Filter& filter) {
  return !filter.policy || filter.policy == view.workload->policy();
}

struct Chunk {
  std::vector<Report> reports;
  // Where to go on from; empty at the end.
  std::optional<Name> last;
};

// At most `wanted` matches among the next few names after `after`.
Chunk Scan(const absl::btree_set<Name>& names, const Backend& backend, const Filter& filter,
           const Name& after, Detail detail, size_t wanted) {
  const Name first = {filter.ns, filter.name_prefix};
  auto next = after < first ? names.lower_bound(first) : names.upper_bound(after);
  Chunk chunk;
  for (size_t seen = 1; next != names.end(); ++next, ++seen) {
    const bool admitted = filter.Admits(*next);
    // Within one namespace, the matches are adjacent.
    if (!admitted && !filter.ns.empty()) break;
    if (admitted) {
      const absl::StatusOr<WorkloadView> view = backend.Find(*next);
      if (view.ok() && HasPolicy(*view, filter)) {
        chunk.reports.push_back(Describe(*next, *view, detail));
      }
    }
    if (seen == kChunk || chunk.reports.size() == wanted) {
      chunk.last = *next;
      break;
    }
  }
  return chunk;
}

}  // namespace

// The namespaces that one list or watch may see.
class Dispatcher::Scope {
 public:
  Scope(Access& access, const Call& call, Action action, const Filter& filter)
      : access_(access), call_(call), action_(action), ns_(filter.ns) {}

  // Call it first, and again to notice changes. A caller who asks for all namespaces and may not
  // see them all is asked about for each.
  absl::Status Renew() {
    if (!ns_.empty()) RETURN_IF_ERROR(CheckName("namespace", ns_));
    whole_ = access_.Authorize(call_, action_, ns_);
    return ns_.empty() && absl::IsPermissionDenied(whole_) ? absl::OkStatus() : whole_;
  }

  absl::StatusOr<bool> Allows(std::string_view ns) {
    if (whole_.ok()) return true;
    absl::Status status = access_.Authorize(call_, action_, ns);
    if (!status.ok() && !absl::IsPermissionDenied(status)) return status;
    any_allowed_ |= status.ok();
    return status.ok();
  }

  // After a pass over everything: refuses a caller who turned out to be allowed nothing.
  absl::Status RequireAny() const {
    if (whole_.ok() || any_allowed_) return absl::OkStatus();
    return absl::PermissionDeniedError(
        absl::StrCat(whole_.message(), ", nor in any that has a match; name a namespace"));
  }

 private:
  Access& access_;
  const Call& call_;
  const Action action_;
  const std::string ns_;
  absl::Status whole_;
  bool any_allowed_ = false;
};

// One watch. The log has only names, so what is sent is always the latest.
class Dispatcher::Watcher {
 public:
  Watcher(Dispatcher& dispatcher, const Call& call, const Filter& filter, WatchWriter write)
      : dispatcher_(dispatcher),
        call_(call),
        filter_(filter),
        write_(write),
        scope_(dispatcher.access_, call, Action::kWatch, filter) {}

  absl::Status Run() {
    RETURN_IF_ERROR(scope_.Renew());
    ASSIGN_OR_RETURN(reader_, dispatcher_.changes_.Open(call_.cancel));
    absl::Status sending;
    const auto send = [&](const Report& report) {
      sending = Update(report);
      return sending.ok();
    };
    RETURN_IF_ERROR(
        dispatcher_.ForEach(call_, scope_, filter_, {}, Detail::kBrief, SIZE_MAX, send));
    RETURN_IF_ERROR(sending);
    RETURN_IF_ERROR(scope_.RequireAny());
    RETURN_IF_ERROR(Send(Change::kSynced, {}));
    while (true) {
      ASSIGN_OR_RETURN(std::vector<Name> names, reader_->Take(kPollInterval));
      RETURN_IF_ERROR(dispatcher_.caller_.Check(call_));
      if (!dispatcher_.serving_) return NotServing();
      RETURN_IF_ERROR(scope_.Renew());
      std::erase_if(names, [&](const Name& name) { return !filter_.Admits(name); });
      for (std::span<const Name> rest = names; !rest.empty();) {
        const size_t count = std::min(rest.size(), kChunk);
        RETURN_IF_ERROR(Forward(rest.first(count)));
        rest = rest.subspan(count);
      }
    }
  }

 private:
  using Findings = std::vector<absl::StatusOr<Report>>;

  absl::Status Forward(std::span<const Name> names) {
    auto find = [names = std::vector(names.begin(), names.end()), filter = filter_](
                    Backend& backend, Reply<Findings> reply) {
      Findings findings;
      for (const Name& name : names) {
        absl::StatusOr<WorkloadView> view = backend.Find(name);
        if (view.ok() && !HasPolicy(*view, filter)) view = absl::NotFoundError("");
        findings.push_back(view.ok() ? absl::StatusOr<Report>(Describe(name, *view, Detail::kBrief))
                                     : view.status());
      }
      reply(std::move(findings));
    };
    ASSIGN_OR_RETURN(const Findings findings,
                     dispatcher_.WithBackend<Findings>(call_, std::move(find)));
    for (size_t i = 0; i < names.size(); ++i) {
      ASSIGN_OR_RETURN(const bool allowed, scope_.Allows(names[i].ns));
      if (!allowed) continue;
      if (findings[i].ok()) {
        RETURN_IF_ERROR(Update(*findings[i]));
      } else if (absl::IsNotFound(findings[i].status()) &&
                 sent_.erase(absl::HashOf(names[i])) > 0) {
        RETURN_IF_ERROR(Send(Change::kDeleted, {.ns = names[i].ns, .name = names[i].name}));
      }
    }
    return absl::OkStatus();
  }

  absl::Status Update(const Report& report) {
    sent_.insert(absl::HashOf(Name{report.ns, report.name}));
    return Send(Change::kUpdated, report);
  }

  absl::Status Send(Change change, const Report& report) {
    return reader_->Write([&] { return write_(change, report); });
  }

  Dispatcher& dispatcher_;
  const Call& call_;
  const Filter& filter_;
  const WatchWriter write_;
  Scope scope_;
  std::unique_ptr<ChangeLog::Reader> reader_;
  absl::flat_hash_set<size_t> sent_;  // hashes of the names that the watcher knows of
};

Dispatcher::Dispatcher(net::EventLoop& loop, Options options)
    : loop_(loop),
      options_(std::move(options)),
      caller_(loop),
      access_(caller_, options_.access),
      changes_(options_.watches) {
  Prune();
}

void Dispatcher::Prune() {
  changes_.Prune();
  prune_timer_ = loop_.After(absl::FromChrono(options_.watches.stall), [this] { Prune(); });
}

void Dispatcher::SetBackend(Backend* backend) {
  if (std::exchange(backend_, backend) == backend) return;
  serving_ = backend != nullptr;
  options_.serving_changed(serving_);
}

void Dispatcher::Changed(const Name& name) {
  names_.insert(name);
  changes_.Add(name);
}

void Dispatcher::Removed(const Name& name) {
  names_.erase(name);
  changes_.Add(name);
}

template <typename T>
absl::StatusOr<T> Dispatcher::WithBackend(const Call& call,
                                          absl::AnyInvocable<void(Backend&, Reply<T>)> task) {
  if (!serving_) return NotServing();
  return caller_.Run<T>(call, [this, task = std::move(task)](Reply<T> reply) mutable {
    if (backend_ == nullptr) return reply(NotServing());
    task(*backend_, std::move(reply));
  });
}

absl::Status Dispatcher::Admit(const Call& call, Name& name) {
  RETURN_IF_ERROR(CheckNamespace(name.ns));
  RETURN_IF_ERROR(access_.Authorize(call, Action::kGet, name.ns));
  return CheckName("name", name.name);
}

absl::StatusOr<Report> Dispatcher::Get(const Call& call, Name name, Detail detail) {
  RETURN_IF_ERROR(Admit(call, name));
  return WithBackend<Report>(call, [name, detail](Backend& backend, Reply<Report> reply) {
    const absl::StatusOr<WorkloadView> view = backend.Find(name);
    view.ok() ? reply(Describe(name, *view, detail)) : reply(view.status());
  });
}

absl::StatusOr<Comparison> Dispatcher::Preview(const Call& call, Name name, Tuning tuning) {
  RETURN_IF_ERROR(Admit(call, name));
  RETURN_IF_ERROR(Check(tuning));
  return WithBackend<Comparison>(
      call, [name, tuning = std::move(tuning)](Backend& backend, Reply<Comparison> reply) {
        const absl::StatusOr<WorkloadView> view = backend.Find(name);
        if (!view.ok()) return reply(view.status());
        reply(Comparison{Describe(name, *view, Detail::kFull),
                         Describe(name, *view, Detail::kFull, &tuning)});
      });
}

absl::Status Dispatcher::ForEach(const Call& call, Scope& scope, const Filter& filter, Name after,
                                 Detail detail, size_t wanted,
                                 absl::FunctionRef<bool(Report&)> visit) {
  while (true) {
    RETURN_IF_ERROR(scope.Renew());
    auto scan = [this, filter, after, detail, wanted](Backend& backend, Reply<Chunk> reply) {
      reply(Scan(names_, backend, filter, after, detail, wanted));
    };
    ASSIGN_OR_RETURN(Chunk chunk, WithBackend<Chunk>(call, std::move(scan)));
    for (Report& report : chunk.reports) {
      ASSIGN_OR_RETURN(const bool allowed, scope.Allows(report.ns));
      if (allowed && (!visit(report) || --wanted == 0)) return absl::OkStatus();
      // No name has this byte, so it skips the rest of the namespace.
      if (!allowed && chunk.last && chunk.last->ns == report.ns) chunk.last->name = "\xff";
    }
    if (!chunk.last) return absl::OkStatus();
    after = *std::move(chunk.last);
  }
}

absl::StatusOr<Page> Dispatcher::List(const Call& call, const ListQuery& query) {
  Scope scope(access_, call, Action::kList, query.filter);
  RETURN_IF_ERROR(scope.Renew());
  if (query.page_size < 0) return absl::InvalidArgumentError("page_size is negative");
  const size_t size =
      query.page_size == 0 ? kDefaultPageSize : std::min(query.page_size, kMaxPageSize);
  ASSIGN_OR_RETURN(const Name after, ParsePageToken(query.page_token));
  Page page;
  size_t containers = 0;
  const auto add = [&](Report& report) {
    if (page.reports.size() == size || containers >= ContainersPerPage(query.detail)) {
      page.next_token = PageToken(page.reports.back());
      return false;
    }
    containers += report.explanation.containers.size();
    page.reports.push_back(std::move(report));
    return true;
  };
  // One more than fits tells whether there is a next page.
  RETURN_IF_ERROR(ForEach(call, scope, query.filter, after, query.detail, size + 1, add));
  if (query.page_token.empty()) RETURN_IF_ERROR(scope.RequireAny());
  return page;
}

absl::Status Dispatcher::Watch(const Call& call, const Filter& filter, WatchWriter write) {
  return Watcher(*this, call, filter, write).Run();
}

absl::Status Dispatcher::Ingest(const Call& call, BatchReader read, ReceiptWriter write) {
  RETURN_IF_ERROR(access_.Authenticate(call));
  if (!options_.ingest) {
    return absl::FailedPreconditionError("Ingest is off; start the recommender with --grpc-ingest");
  }
  if (!serving_) return NotServing();
  const absl::Cleanup leave = [this] { --ingest_streams_; };
  if (++ingest_streams_ > options_.ingest_streams) {
    return absl::ResourceExhaustedError(absl::StrCat(
        options_.ingest_streams, " Ingest streams are open, which is the limit; close one"));
  }
  while (std::optional<absl::StatusOr<Batch>> batch = read()) {
    RETURN_IF_ERROR(batch->status());
    ASSIGN_OR_RETURN(const Receipt receipt, IngestOne(call, **std::move(batch)));
    if (!write(receipt)) return absl::CancelledError("the caller has gone");
  }
  const auto end = [](Backend& backend, Reply<Receipt> reply) {
    backend.EndIngest(std::move(reply));
  };
  return WithBackend<Receipt>(call, end).status();
}

absl::StatusOr<Receipt> Dispatcher::IngestOne(const Call& call, Batch batch) {
  RETURN_IF_ERROR(CheckNamespace(batch.ns));
  RETURN_IF_ERROR(access_.Authorize(call, Action::kIngest, batch.ns));
  Receipt receipt = DropInvalid(batch, absl::Now());
  return WithBackend<Receipt>(call, [batch = std::move(batch), receipt = std::move(receipt)](
                                        Backend& backend, Reply<Receipt> reply) {
    backend.Ingest(batch, receipt, std::move(reply));
  });
}

}  // namespace vpa::api
