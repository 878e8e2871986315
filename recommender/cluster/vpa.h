// One VPA that this recommender serves.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/time/time.h"
#include "kube/selector.h"
#include "model/workload.h"
#include "policy/settings.h"
#include "recommender/cluster/queue_marks.h"
#include "recommender/objects/vpa_object.h"
#include "recommender/objects/vpa_status.h"
#include "recommender/status/pending_events.h"

namespace vpa::recommender {

// Owned by its Namespace. Queued work holds it by weak pointer.
struct Vpa : std::enable_shared_from_this<Vpa> {
  Vpa(std::string_view namespace_name, std::string_view own_name, const model::Options& options)
      : ns(namespace_name), name(own_name), workload(options) {}

  std::string_view key() const { return name; }
  // Whether a status may be written: we know its pods and have read its stored history.
  bool Ready() const { return resolved && loading == 0; }
  uint8_t update_mode() const { return workload.tag() - 1; }
  void set_update_mode(uint8_t mode) { workload.set_tag(mode + 1); }

  const std::string ns;
  const std::string name;
  // Its tag is the update mode plus one, which sets it apart from workloads without a VPA.
  model::Workload workload;

  // From the object.
  std::string uid;
  ObjectRef target;
  policy::Settings settings;
  int64_t generation = 0;
  Instant created = kNever;
  VpaStatus stored;

  // From the target. While the target has a problem, the last selector goes on collecting history.
  std::optional<kube::Selector> selector;
  uint64_t selector_hash = 0;
  std::string target_problem;
  bool resolved = false;
  bool selector_is_new = false;
  bool ever_linked = false;

  // For the status writer.
  bool oom_unpublished = false;
  bool writing = false;
  bool write_again = false;
  bool provided = false;   // whether it has had a recommendation
  bool announced = false;  // whether the gRPC API knows of it
  QueueMarks queued;

  // For Events, by kind.
  QueueMarks event_queued;
  std::array<int32_t, PendingEvents::kKinds.size()> quiet_until = {};  // a loop
  PendingEvents pending_events;

  // For checkpoints.
  uint32_t slot = 0;
  QueueMarks save_queued;
  uint16_t loading = 0;  // reads of stored history under way

  // Until it is settled whether Prometheus has history for it, nothing is saved: a checkpoint would
  // keep that history out after a restart.
  enum class Past : uint8_t {
    kUndecided,
    kFetching,  // the published recommendation stays as it is
    kOverdue,   // it follows the live samples, but only upwards
    kSettled,
  };
  Past past = Past::kSettled;

  uint16_t list_epoch = 0;
};

}  // namespace vpa::recommender
