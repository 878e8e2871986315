// Runs a program without blocking the event loop.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "net/event_loop.h"

namespace vpa::net {

struct Program {
  // Found through PATH unless it has a slash. No shell is involved.
  std::string command;
  std::vector<std::string> args;
  // "NAME=value" entries, over our own environment. The last for a name wins.
  std::vector<std::string> env;
  absl::Duration timeout = absl::Minutes(1);
  size_t max_output_bytes = size_t{1} << 20;
};

// Passes `done` the program's standard output if it exits with 0; NotFound if there is no such
// program. It has no input, and shares our standard error. Past a limit, or when cancelled, it
// is killed along with its process group.
Pending RunProgram(EventLoop& loop, const Program& program,
                   absl::AnyInvocable<void(absl::StatusOr<std::string>)> done);

}  // namespace vpa::net
