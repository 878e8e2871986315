// What an analysis had to assume, in sentences. Internal to the analysis.
#pragma once

#include "capacity/analysis.h"

namespace vpa::capacity {

// Adds to the notes of an analysis that is otherwise complete.
void NoteAssumptions(const Inventory& inventory, Analysis& analysis);

}  // namespace vpa::capacity
