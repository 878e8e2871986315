// What the recommender needs to know of an object that controls pods.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "kube/object_meta.h"
#include "kube/selector.h"
#include "model/size.h"
#include "recommender/objects/vpa_object.h"

namespace vpa::recommender {

struct Controller {
  void SetSelector(absl::StatusOr<kube::Selector> read) {
    selector_problem = read.status();
    if (read.ok()) selector = *std::move(read);
  }

  // The memory that the pod template requests for a container; 0 if that is not known.
  model::Amount GivenMemory(model::PodSize::Key container) const {
    const auto* const found = std::ranges::find(given_memory, container, &Given::container);
    return found != given_memory.end() ? model::Amount{found->kib} * 1024 : 0;
  }

  struct Given {
    model::PodSize::Key container;
    uint32_t kib;
  };

  // Nothing if it selects no pod.
  std::optional<kube::Selector> selector;
  // Why it has no usable selector, if so.
  absl::Status selector_problem;
  std::unique_ptr<ObjectRef> owner;
  absl::InlinedVector<Given, 2> given_memory;
  // That it asks for; 0 if that is not known.
  int32_t replicas = 0;
  uint16_t list_epoch = 0;
};

inline std::unique_ptr<ObjectRef> OwnerOf(const kube::ObjectMeta& meta) {
  const auto owner = meta.Controller();
  if (!owner) return nullptr;
  return std::make_unique<ObjectRef>(owner->api_version, owner->kind, owner->name);
}

// Look-ups of controllers fail with Unavailable when they cannot tell yet. The message is empty
// while the first answer is on its way, and otherwise says what keeps it from coming.
inline absl::Status NotKnownYet(const absl::Status& obstacle = absl::OkStatus()) {
  return absl::UnavailableError(obstacle.message());
}

}  // namespace vpa::recommender
