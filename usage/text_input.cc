#include "usage/text_input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unicode/unistr.h>
#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "base/status.h"

namespace vpa::usage {
namespace {

constexpr unsigned kChunkBytes = 1 << 18;

// Only the start is judged, so that a stray byte in a row spoils no more than that row. Escape is
// in terminal output, and NUL in UTF-16 without a byte order mark, which the YAML parser reads.
bool IsBinary(std::string_view start) {
  return std::ranges::any_of(start.substr(0, 64), [](char c) {
    return absl::ascii_iscntrl(c) && !absl::ascii_isspace(c) && c != '\x1B' && c != '\0';
  });
}

}  // namespace

absl::StatusOr<std::unique_ptr<TextInput>> TextInput::Open(const std::string& path) {
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return absl::ErrnoToStatus(errno, "cannot open it");
  struct stat info = {};
  const bool regular = fstat(descriptor, &info) == 0 && S_ISREG(info.st_mode);
  gzFile file = gzdopen(descriptor, "rb");
  if (file == nullptr) {
    close(descriptor);
    return absl::ResourceExhaustedError("out of memory");
  }
  gzbuffer(file, kChunkBytes / 2);
  return std::unique_ptr<TextInput>(new TextInput(file, regular ? info.st_size : 0));
}

TextInput::~TextInput() { gzclose(file_); }

absl::StatusOr<bool> TextInput::Read(std::string& text) {
  RETURN_IF_ERROR(fault_);
  chunk_.resize(kChunkBytes);
  const int size = gzread(file_, chunk_.data(), kChunkBytes);
  // zlib forgets a fault at the next read, and may report one along with good data.
  const int system_error = errno;
  int error = Z_OK;
  gzerror(file_, &error);
  if (error == Z_ERRNO) return absl::ErrnoToStatus(system_error, "cannot read it");
  if (error != Z_OK) {
    fault_ = absl::DataLossError(error == Z_BUF_ERROR ? "the gzip data is cut short"
                                                      : "the gzip data is damaged");
  }
  if (size <= 0) {
    RETURN_IF_ERROR(fault_);
    return false;
  }
  chunk_.resize(size);
  const bool first = !std::exchange(started_, true);
  RETURN_IF_ERROR(Decode(first));
  if (first && IsBinary(chunk_)) {
    return absl::InvalidArgumentError(
        "it is not plain or gzipped text; unpack it, or save it as CSV (a trace) or as JSON or "
        "YAML (a dump), in UTF-8");
  }
  AppendWithPlainLineEnds(text);
  return true;
}

double TextInput::fraction() const {
  return size_ > 0 ? static_cast<double>(gzoffset(file_)) / static_cast<double>(size_) : -1;
}

// Releases ship ICU without its data, which leaves it only the Unicode encodings.
absl::Status TextInput::Decode(bool first) {
  UErrorCode error = U_ZERO_ERROR;
  const char* bytes = chunk_.data();
  const auto size = static_cast<int32_t>(chunk_.size());
  const char* name = first ? ucnv_detectUnicodeSignature(bytes, size, nullptr, &error) : nullptr;
  if (name != nullptr && ucnv_compareNames(name, "UTF-8") != 0) {
    decoder_.adoptInstead(ucnv_open(name, &error));
  }
  if (decoder_.isValid()) {
    std::u16string units(2 * chunk_.size(), 0);
    char16_t* end = units.data();
    ucnv_toUnicode(decoder_.getAlias(), &end, end + units.size(), &bytes, bytes + size, nullptr,
                   /*flush=*/false, &error);
    chunk_.clear();
    icu::UnicodeString::readOnlyAlias(std::u16string_view(units.data(), end)).toUTF8String(chunk_);
  }
  if (U_SUCCESS(error)) return absl::OkStatus();
  return absl::InvalidArgumentError("its encoding cannot be read; save it as UTF-8");
}

void TextInput::AppendWithPlainLineEnds(std::string& text) {
  for (std::string_view rest = chunk_; !rest.empty();) {
    if (std::exchange(after_carriage_return_, false) && rest[0] == '\n') rest.remove_prefix(1);
    const size_t end = rest.find('\r');
    text += rest.substr(0, end);
    if (end == rest.npos) return;
    text += '\n';
    after_carriage_return_ = true;
    rest.remove_prefix(end + 1);
  }
}

}  // namespace vpa::usage
