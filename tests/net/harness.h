// What tests of asynchronous code need around them.
#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/log/log_sink.h"
#include "absl/status/status.h"
#include "gmock/gmock.h"
#include "net/event_loop.h"

namespace vpa::net {

// Runs `loop` until `ready`. Aborts the test program if that takes a minute.
void RunUntil(EventLoop& loop, const std::function<bool()>& ready);
// The same, for what other threads bring about.
void WaitUntil(const std::function<bool()>& ready);

// Writes a file under the test's own directory, and returns its path.
std::string WriteTestFile(std::string_view name, std::string_view text);

// Sets an environment variable, or with nullopt unsets it, for a scope.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const std::optional<std::string>& value);
  ~ScopedVariable();

 private:
  const char* name_;
  std::optional<std::string> old_;
};

// Collects log messages for a scope.
class LogCapture : public absl::LogSink {
 public:
  LogCapture();
  ~LogCapture() override;

  void Send(const absl::LogEntry& entry) override;
  // How many messages contain `text`.
  int Count(std::string_view text) const;

 private:
  mutable std::mutex mutex_;
  std::vector<std::string> messages_;
};

// Matches an absl::Status.
inline auto Is(absl::StatusCode code, const std::string& text = "") {
  return testing::AllOf(testing::Property(&absl::Status::code, code),
                        testing::Property(&absl::Status::message, testing::HasSubstr(text)));
}

}  // namespace vpa::net
