#include "checkpoint/format.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "checkpoint/state.h"
#include "checkpoint/v3.h"

namespace vpa::checkpoint {
namespace {

constexpr size_t kMaxNameLength = 253;

}  // namespace

Encoded Encode(const model::History& history, absl::Time now, const PolicyNote& note,
               size_t max_windows) {
  const model::Snapshot snapshot = history.Save(now, max_windows);
  return {.status = EncodeStatus(snapshot.aggregate, now),
          .state = EncodeState(snapshot, note, StampOf(snapshot.aggregate, now))};
}

absl::StatusOr<Decoded> Decode(kube::Value status, std::string_view state) {
  Decoded decoded;
  if (!status.present()) return decoded;
  ASSIGN_OR_RETURN(StoredStatus stored, DecodeStatus(status));
  if (!state.empty()) {
    absl::StatusOr<Decoded> extras = DecodeState(state, StampOf(stored.aggregate, stored.updated));
    decoded = extras.ok() ? *std::move(extras) : Decoded{.state_problem = extras.status()};
  }
  decoded.snapshot.aggregate = std::move(stored.aggregate);
  return decoded;
}

std::string ObjectName(std::string_view vpa, std::string_view container, int attempt) {
  std::string name = absl::StrCat(vpa, "-", container);
  if (attempt == 0 && name.size() <= kMaxNameLength) return name;
  const uint64_t hash = model::StableHash(absl::StrCat(vpa, "/", container, "/", attempt));
  const std::string suffix = absl::StrFormat("-%016x", hash);
  name.resize(std::min(name.size(), kMaxNameLength - suffix.size()));
  // A dash may not follow a dot.
  if (name.ends_with('.')) name.pop_back();
  return name + suffix;
}

}  // namespace vpa::checkpoint
