// Finds where a JSON object ends, in text that arrives piece by piece. It checks nothing: simdjson
// does that, but only for text that it has whole.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace vpa::kube {

inline bool IsJsonSpace(char c) { return c == ' ' || c == '\n' || c == '\r' || c == '\t'; }

class JsonScanner {
 public:
  // How many brackets of either kind are open.
  int64_t depth() const { return depth_; }
  bool in_string() const { return in_string_; }

  void Step(char c) {
    if (escaped_) {
      escaped_ = false;
    } else if (c == '"') {
      in_string_ = !in_string_;
    } else if (in_string_) {
      escaped_ = c == '\\';
    } else if (c == '{' || c == '[') {
      ++depth_;
    } else if (c == '}' || c == ']') {
      --depth_;
    }
  }

  // Steps through `text` until a step leaves no bracket open, and returns the number of steps.
  // A bracket must be open already, or be the first character.
  size_t SkipNested(std::string_view text);

 private:
  int64_t depth_ = 0;
  bool in_string_ = false;
  bool escaped_ = false;
};

}  // namespace vpa::kube
