#include "tests/net/harness.h"

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "absl/log/check.h"
#include "absl/log/log_entry.h"
#include "absl/log/log_sink_registry.h"
#include "absl/strings/match.h"
#include "gtest/gtest.h"

namespace vpa::net {
namespace {

void SetVariable(const char* name, const std::optional<std::string>& value) {
  if (value) {
    setenv(name, value->c_str(), 1);
  } else {
    unsetenv(name);
  }
}

}  // namespace

void RunUntil(EventLoop& loop, const std::function<bool()>& ready) {
  const SteadyTime start = loop.Now();
  while (!ready()) {
    CHECK_LT(loop.Since(start), absl::Minutes(1)) << "the condition never came true";
    const Pending pause = loop.After(absl::Milliseconds(1), [&] { loop.Stop(); });
    loop.Run();
  }
}

void WaitUntil(const std::function<bool()>& ready) {
  EventLoop loop;
  RunUntil(loop, ready);
}

std::string WriteTestFile(std::string_view name, std::string_view text) {
  const std::filesystem::path path = std::filesystem::path(testing::TempDir()) /
                                     testing::UnitTest::GetInstance()->current_test_info()->name() /
                                     name;
  std::filesystem::create_directories(path.parent_path());
  std::ofstream(path, std::ios::binary) << text;
  return path;
}

ScopedVariable::ScopedVariable(const char* name, const std::optional<std::string>& value)
    : name_(name) {
  if (const char* old = std::getenv(name)) old_ = old;
  SetVariable(name, value);
}

ScopedVariable::~ScopedVariable() { SetVariable(name_, old_); }

LogCapture::LogCapture() { absl::AddLogSink(this); }
LogCapture::~LogCapture() { absl::RemoveLogSink(this); }

void LogCapture::Send(const absl::LogEntry& entry) {
  const std::lock_guard lock(mutex_);
  messages_.emplace_back(entry.text_message());
}

int LogCapture::Count(std::string_view text) const {
  const std::lock_guard lock(mutex_);
  return static_cast<int>(std::ranges::count_if(
      messages_, [&](const std::string& message) { return absl::StrContains(message, text); }));
}

}  // namespace vpa::net
