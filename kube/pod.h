// The one reader of Pod objects, for sizing and for capacity.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "absl/container/inlined_vector.h"
#include "kube/object_meta.h"
#include "kube/value.h"

namespace vpa::kube {

// Views into the object's Document. Amounts are decoded by whoever needs them.
struct PodView {
  struct Container {
    enum class Role : uint8_t { kMain, kSidecar /* a native one */, kInit };

    Value resources() const { return spec.Get(8, "resources"); }
    // What the kubelet says is in force; absent if it does not say.
    Value status_resources() const { return status.Get(11, "resources"); }

    // Not the spec's, while a resize is pending or refused.
    Value resources_in_force() const {
      const Value reported = status_resources();
      return reported.present() ? reported : resources();
    }

    std::string_view name;
    Role role = Role::kMain;
    Value spec;
    Value status;  // absent until the kubelet reports it
  };

  // Takes a pod template too.
  static PodView Read(Value object);

  bool pending() const { return phase == "Pending"; }
  bool finished() const { return phase == "Succeeded" || phase == "Failed"; }
  // The pod-level requests and limits; absent for most pods.
  Value resources() const { return spec.Get(40, "resources"); }
  // The reason of a condition that is in that state; nothing if it is not.
  std::optional<std::string_view> ReasonOf(std::string_view type, std::string_view state) const;
  // Whether the container's memory was resized in place at or after `time`. With no managedFields
  // to tell when or how, any change of the spec counts.
  bool MemoryResizedSince(std::string_view container, absl::Time time) const;

  ObjectMeta meta;
  Value spec;
  Value status;
  std::string_view phase;
  // Those of spec.containers, then the init containers, each in their order.
  absl::InlinedVector<Container, 4> containers;
};

}  // namespace vpa::kube
