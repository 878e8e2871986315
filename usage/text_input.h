// The text of a file, however it was compressed and encoded.
#pragma once

#include <unicode/ucnv.h>

#include <cstdint>
#include <memory>
#include <string>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

struct gzFile_s;  // NOLINT(readability-identifier-naming): zlib's name

namespace vpa::usage {

// Reads plain or gzipped files, in UTF-8 or in the encoding that a byte order mark names. UTF-8 is
// passed on unchecked, so names that differ in a stray byte stay different.
class TextInput {
 public:
  // "-" is standard input.
  static absl::StatusOr<std::unique_ptr<TextInput>> Open(const std::string& path);
  TextInput(const TextInput&) = delete;
  TextInput& operator=(const TextInput&) = delete;
  ~TextInput();

  // Appends some UTF-8 to `text`, with every line ending turned into "\n". Returns false, having
  // appended nothing, at the end. DataLoss for a cut or damaged file, after the text before the
  // fault. InvalidArgument for a binary file.
  absl::StatusOr<bool> Read(std::string& text);

  // How much of the file has been read, from 0 to 1. Negative for a pipe.
  double fraction() const;

 private:
  TextInput(gzFile_s* file, int64_t size) : file_(file), size_(size) {}
  absl::Status Decode(bool first);
  void AppendWithPlainLineEnds(std::string& text);

  gzFile_s* file_;
  int64_t size_;
  std::string chunk_;
  absl::Status fault_;
  icu::LocalUConverterPointer decoder_;  // null for UTF-8
  bool started_ = false;
  bool after_carriage_return_ = false;
};

}  // namespace vpa::usage
