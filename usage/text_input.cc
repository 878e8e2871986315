#include "usage/text_input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include <cerrno>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "base/status.h"

namespace vpa::usage {
namespace {

constexpr unsigned kChunkBytes = 1 << 18;  // even, so that no UTF-16 unit is split

constexpr struct {
  std::string_view magic;
  std::string_view advice;
} kOtherFormats[] = {
    {"PK\x03\x04", "a zip archive or a workbook; unpack it, or save it as CSV"},
    {"\x28\xB5\x2F\xFD", "compressed with zstd; pipe it in through zstdcat, with - as the file"},
    {"\xFD\x37zXZ", "compressed with xz; pipe it in through xzcat, with - as the file"},
    {"BZh91AY", "compressed with bzip2; pipe it in through bzcat, with - as the file"},
    {"\x1F\x8B\x08", "gzipped twice; unpack it once"},
    {"PAR1", "a Parquet file; convert it to CSV"},
    {{"\xFF\xFE\0\0", 4}, "in UTF-32; save it as UTF-8"},
};

void AppendUtf8(uint32_t code, std::string& out) {
  const int extra = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
  constexpr uint32_t kLead[] = {0, 0xC0, 0xE0, 0xF0};
  out += static_cast<char>(kLead[extra] | code >> (6 * extra));
  for (int i = extra - 1; i >= 0; --i) out += static_cast<char>(0x80 | (code >> (6 * i) & 0x3F));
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
  if (encoding_ == Encoding::kUnknown) RETURN_IF_ERROR(DetectEncoding());
  if (encoding_ != Encoding::kUtf8) DecodeUtf16();
  AppendWithPlainLineEnds(text);
  return true;
}

double TextInput::fraction() const {
  return size_ > 0 ? static_cast<double>(gzoffset(file_)) / static_cast<double>(size_) : -1;
}

absl::Status TextInput::DetectEncoding() {
  for (const auto& [magic, advice] : kOtherFormats) {
    if (chunk_.starts_with(magic))
      return absl::InvalidArgumentError(absl::StrCat("it is ", advice));
  }
  encoding_ = chunk_.starts_with("\xFF\xFE")   ? Encoding::kUtf16Little
              : chunk_.starts_with("\xFE\xFF") ? Encoding::kUtf16Big
                                               : Encoding::kUtf8;
  return absl::OkStatus();
}

void TextInput::DecodeUtf16() {
  const int high_byte = encoding_ == Encoding::kUtf16Little ? 1 : 0;
  std::string decoded;
  for (size_t i = 0; i + 1 < chunk_.size(); i += 2) {
    uint32_t code = static_cast<uint8_t>(chunk_[i + high_byte]) << 8 |
                    static_cast<uint8_t>(chunk_[i + 1 - high_byte]);
    const uint32_t high = std::exchange(high_surrogate_, (code & 0xFC00) == 0xD800 ? code : 0);
    if (high_surrogate_ != 0) continue;
    if ((code & 0xFC00) == 0xDC00) {
      code = high != 0 ? 0x10000 + ((high & 0x3FF) << 10 | (code & 0x3FF)) : 0xFFFD;
    }
    AppendUtf8(code, decoded);
  }
  chunk_ = std::move(decoded);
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
