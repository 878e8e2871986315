// Finds where things end in valid YAML, since the parser only tells where they begin.
#pragma once

#include <cstddef>
#include <string_view>

namespace vpa::gitops {

// Any offset is safe to pass. A wrong one gives a wrong answer, so check edits by parsing them.
class YamlText {
 public:
  explicit YamlText(std::string_view text) : text_(text) {}

  // 0 past the end.
  char operator[](size_t at) const { return at < text_.size() ? text_[at] : '\0'; }
  size_t LineStart(size_t at) const;
  // Before "\n" or "\r\n".
  size_t LineEnd(size_t at) const;
  size_t NextLine(size_t at) const;
  size_t Column(size_t at) const { return at - LineStart(at); }
  size_t SkipBlanks(size_t at) const;
  // Past any anchor and tag.
  size_t Content(size_t at) const;
  // The end of a quoted scalar, a flow collection, or a plain scalar or key on one line.
  size_t TokenEnd(size_t at) const;
  // The end of the last line of the block entry whose key or dash is at `at`.
  size_t EntryEnd(size_t at) const;

 private:
  bool Is(size_t at, std::string_view any) const;
  size_t QuoteEnd(size_t at) const;

  std::string_view text_;
};

}  // namespace vpa::gitops
