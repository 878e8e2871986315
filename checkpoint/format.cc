#include "checkpoint/format.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "base/status.h"
#include "checkpoint/state.h"
#include "checkpoint/v3.h"

namespace vpa::checkpoint {
namespace {

// Keeps the annotation under 160 KiB; the API server allows 256.
constexpr size_t kMaxWindows = 1000;
constexpr size_t kMaxNameLength = 253;

}  // namespace

Encoded Encode(const model::History& history, absl::Time now) {
  const model::Snapshot snapshot = history.Save(now, kMaxWindows);
  return {.status = EncodeStatus(snapshot.aggregate, now),
          .state = EncodeState(snapshot, StampOf(snapshot.aggregate, now))};
}

absl::StatusOr<Decoded> Decode(kube::Value status, std::string_view state) {
  Decoded decoded;
  if (!status.present()) return decoded;
  ASSIGN_OR_RETURN(StoredStatus stored, DecodeStatus(status));
  if (!state.empty()) {
    absl::StatusOr<model::Snapshot> extras =
        DecodeState(state, StampOf(stored.aggregate, stored.updated));
    decoded.state_problem = extras.status();
    if (extras.ok()) decoded.snapshot = *std::move(extras);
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
