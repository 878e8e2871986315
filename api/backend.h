// What the API needs from the owner of the model: the cluster's recommender, or standalone mode.
// All of it belongs to the loop's thread.
#pragma once

#include <string_view>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "api/api.h"
#include "engine/workload.h"
#include "model/history.h"

namespace vpa::api {

// Valid until the loop does anything else.
struct WorkloadView {
  const engine::Workload* workload;
  int pods = 0;
  std::string_view target_kind;
  std::string_view target_name;
  std::string_view update_mode;
};

class Backend {
 public:
  using Done = absl::AnyInvocable<void(absl::StatusOr<Receipt>)>;

  virtual ~Backend() = default;

  // NotFound, or Unavailable while its history is being loaded.
  virtual absl::StatusOr<WorkloadView> Find(const Name& name) const = 0;
  // `batch` has been through DropInvalid, which began `receipt`. `done` may be called at once.
  virtual void Ingest(const Batch& batch, Receipt receipt, Done done) = 0;
  // A stream of batches has ended.
  virtual void EndIngest(Done done) { done(Receipt()); }
};

// How a backend tells the API what there is.
class Listener {
 public:
  virtual ~Listener() = default;

  // Null: not serving, as before the first call. A backend must be taken away before it dies.
  virtual void SetBackend(Backend* backend) = 0;
  // The workload is new, or its recommendation has changed.
  virtual void Changed(const Name& name) = 0;
  virtual void Removed(const Name& name) = 0;
};

}  // namespace vpa::api
