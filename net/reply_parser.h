// One HTTP/1.1 reply, held whole. It keeps Beast, which is slow to compile, to one file.
#pragma once

#include <cstddef>
#include <memory>
#include <string_view>

#include "absl/status/status.h"

namespace vpa::net {

// Informational replies, such as 100 Continue, are passed over.
class ReplyParser {
 public:
  explicit ReplyParser(size_t max_body_bytes);
  ~ReplyParser();

  // Call these only until it is done. Their errors are as for HttpCallbacks::done.
  absl::Status Add(std::string_view bytes);
  // The server has closed the connection.
  absl::Status End();
  bool done() const;

  // Once it is done:
  int status() const;
  std::string_view Find(std::string_view header) const;
  std::string_view body() const;
  // Whether the connection can take another request.
  bool keeps_alive() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace vpa::net
