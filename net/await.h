// For commands, which have nothing else to do while they wait.
#pragma once

#include <optional>
#include <utility>

#include "net/event_loop.h"
#include "net/pending.h"

namespace vpa::net {

// Calls `start` with a callback, and runs `loop` until that is given the result.
template <typename Result, typename Start>
Result Await(EventLoop& loop, Start start) {
  std::optional<Result> result;
  const Pending pending = start([&](Result outcome) {
    result = std::move(outcome);
    loop.Stop();
  });
  while (!result) loop.Run();
  return *std::move(result);
}

}  // namespace vpa::net
