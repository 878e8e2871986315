#include "usage/series_scan.h"

#include <algorithm>
#include <array>
#include <deque>
#include <memory>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"

namespace vpa::usage {
namespace {

constexpr absl::Duration kShortestRange = absl::Hours(1);
constexpr size_t kParallelQueries = 6;

class Scan : public net::Operation {
 public:
  Scan(PrometheusClient& client, absl::Time start, absl::Time end, std::vector<Lookup> lookups,
       absl::AnyInvocable<void(absl::Status)> done)
      : client_(client), lookups_(std::move(lookups)), done_(std::move(done)) {
    for (const Lookup& lookup : lookups_) {
      absl::Duration span = lookup.in_windows ? kSeriesWindow : kLongestRange;
      if (lookup.is_expression) span = end - start;
      for (absl::Time to = end; to > start; to -= span) {
        pieces_.push_back({&lookup, std::max(start, to - span), to});
      }
    }
    timer_ = client_.loop().After(absl::ZeroDuration(), [this] { Dispatch(); });
  }

 private:
  struct Piece {
    const Lookup* lookup;
    absl::Time start;
    absl::Time end;
  };

  void OnCancel() override {
    timer_ = {};
    queries_ = {};
  }

  static Query QueryFor(const Piece& piece) {
    const std::string& selector = piece.lookup->selector;
    if (piece.lookup->is_expression) return Query{"query", {{"query", selector}}}.At(piece.end);
    return Query{"series", {{"match[]", selector}}}.Between(piece.start, piece.end);
  }

  void Dispatch() {
    for (net::Pending& query : queries_) {
      if (query.active() || pieces_.empty()) continue;
      const Piece piece = pieces_.front();
      pieces_.pop_front();
      query = client_.Run(
          QueryFor(piece), piece.lookup->read,
          [this, piece](const absl::StatusOr<Reply>& reply) { EndPiece(piece, reply.status()); });
    }
    if (std::ranges::none_of(queries_, &net::Pending::active)) Finish(done_, absl::OkStatus());
  }

  void EndPiece(const Piece& piece, const absl::Status& status) {
    const Lookup* const lookup = piece.lookup;
    if (status.ok() || given_up_.contains(lookup)) return Dispatch();
    if (absl::IsResourceExhausted(status) && !lookup->is_expression &&
        piece.end - piece.start > kShortestRange) {
      const absl::Time middle = piece.start + (piece.end - piece.start) / 2;
      pieces_.push_front({lookup, piece.start, middle});
      pieces_.push_front({lookup, middle, piece.end});
    } else if (absl::IsUnavailable(status) || !lookup->optional) {
      OnCancel();
      return Finish(done_, status);
    } else {
      given_up_.insert(lookup);
      std::erase_if(pieces_, [&](const Piece& rest) { return rest.lookup == lookup; });
      client_.Warn(absl::StrCat(status.message(), "; going on without it"));
    }
    Dispatch();
  }

  PrometheusClient& client_;
  const std::vector<Lookup> lookups_;
  absl::AnyInvocable<void(absl::Status)> done_;
  std::deque<Piece> pieces_;
  absl::flat_hash_set<const Lookup*> given_up_;
  std::array<net::Pending, kParallelQueries> queries_;
  net::Pending timer_;
};

}  // namespace

net::Pending ScanSeries(PrometheusClient& client, absl::Time start, absl::Time end,
                        std::vector<Lookup> lookups, absl::AnyInvocable<void(absl::Status)> done) {
  return net::Pending(
      std::make_shared<Scan>(client, start, end, std::move(lookups), std::move(done)));
}

}  // namespace vpa::usage
