// When a history should be saved.
#pragma once

#include <algorithm>
#include <cstdint>

#include "absl/time/time.h"
#include "model/history.h"

namespace vpa::checkpoint {

enum class Need : uint8_t { kNone, kPeriodic, kUrgent };

// Spreads periodic saves evenly over the loops.
class Schedule {
 public:
  // Saves come at least every `save_interval`, and at most every loop.
  Schedule(absl::Duration save_interval, absl::Duration loop_interval)
      : loops_(std::max<int64_t>(1, save_interval / loop_interval)) {}

  // Give workloads consecutive slots.
  int64_t LoopsUntilDue(uint32_t slot, int64_t loop) const {
    return (loops_ - (loop + slot) % loops_) % loops_;
  }

 private:
  int64_t loops_;
};

// Urgent if a crash now would forget an OOM kill or lower the memory target. Goes by the history's
// notes, so bring those up to date first.
inline Need NeedOf(const model::History& history) {
  using Unsaved = model::History::Unsaved;
  const model::History::Notes& notes = history.notes;
  if (history.unsaved() == Unsaved::kNothing) return Need::kNone;
  if (history.unsaved() == Unsaved::kEvent ||
      notes.uncapped_target[model::kMemory] > notes.saved_memory_target) {
    return Need::kUrgent;
  }
  return notes.save_due ? Need::kPeriodic : Need::kNone;
}

// Call when the history is encoded for saving. Returns what NoteFailedSave needs.
struct Attempt {
  model::History::Unsaved unsaved;
  model::Amount saved_memory_target;
};
inline Attempt NoteSave(model::History& history) {
  const Attempt attempt = {history.unsaved(), history.notes.saved_memory_target};
  history.MarkSaved();
  history.notes.save_due = false;
  history.notes.saved_memory_target = history.notes.uncapped_target[model::kMemory];
  return attempt;
}

// Makes the history as much in need of saving as before the attempt, and due.
inline void NoteFailedSave(model::History& history, const Attempt& attempt) {
  history.MarkUnsaved(attempt.unsaved);
  history.notes.save_due = true;
  history.notes.saved_memory_target = attempt.saved_memory_target;
}

}  // namespace vpa::checkpoint
