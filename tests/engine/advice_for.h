// Advice on histories that a test has fed by hand.
#pragma once

#include "engine/advise.h"
#include "model/history_set.h"

namespace vpa::engine {

inline Advice AdviceFor(const model::HistorySet& set, const Settings& settings = {},
                        const Options& options = {}, const Context& context = {}) {
  return Advise(set.histories(), {options, settings, context});
}

}  // namespace vpa::engine
