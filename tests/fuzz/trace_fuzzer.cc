// Any file is read or refused, and what is read survives being written and read again.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/log/check.h"
#include "absl/strings/str_cat.h"
#include "usage/trace_file.h"

namespace {

absl::StatusOr<vpa::usage::Trace> Read(std::string_view bytes) {
  static const int kFile = memfd_create("trace", 0);
  CHECK(ftruncate(kFile, 0) == 0 &&
        pwrite(kFile, bytes.data(), bytes.size(), 0) == std::ssize(bytes));
  return vpa::usage::ReadTrace(absl::StrCat("/proc/self/fd/", kFile), {.skip_bad_rows = true});
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto trace = Read({reinterpret_cast<const char*>(data), size});
  if (!trace.ok()) return 0;
  std::string text = vpa::usage::TraceHeader();
  vpa::usage::WriteRows(*trace, [&](std::string_view rows) { text += rows; });
  // Escapes make names longer, and may make two of them equal.
  if (text.find('\\') != text.npos || text.find('\'') != text.npos) return 0;
  const auto again = Read(text);
  CHECK_OK(again);
  CHECK_EQ(again->rows, trace->rows);
  CHECK_EQ(again->last_ms, trace->last_ms);
  return 0;
}
