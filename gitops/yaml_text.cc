#include "gitops/yaml_text.h"

#include <algorithm>

namespace vpa::gitops {

constexpr std::string_view kSpace = " \t\r\n";

bool YamlText::Is(size_t at, std::string_view any) const {
  return at < text_.size() && any.find(text_[at]) != std::string_view::npos;
}

size_t YamlText::LineStart(size_t at) const {
  const size_t start = at == 0 ? 0 : text_.rfind('\n', at - 1) + 1;
  return start == 0 && at >= 3 && text_.starts_with("\xEF\xBB\xBF") ? 3 : start;
}

size_t YamlText::LineEnd(size_t at) const {
  const size_t end = std::min(text_.find('\n', at), text_.size());
  return end > at && text_[end - 1] == '\r' ? end - 1 : end;
}

size_t YamlText::NextLine(size_t at) const {
  const size_t end = text_.find('\n', at);
  return end == std::string_view::npos ? text_.size() : end + 1;
}

size_t YamlText::SkipBlanks(size_t at) const {
  while (Is(at, " \t")) ++at;
  return at;
}

size_t YamlText::Content(size_t at) const {
  while (Is(at, "&!")) {
    while (at < text_.size() && !Is(at, kSpace)) ++at;
    while (Is(at, kSpace) || Is(at, "#")) at = Is(at, "#") ? NextLine(at) : at + 1;
  }
  return at;
}

size_t YamlText::QuoteEnd(size_t at) const {
  const char quote = text_[at];
  for (++at; at < text_.size(); ++at) {
    if (quote == '"' ? text_[at] == '\\' : text_[at] == quote && (*this)[at + 1] == quote) {
      ++at;
    } else if (text_[at] == quote) {
      return at + 1;
    }
  }
  return text_.size();
}

size_t YamlText::TokenEnd(size_t at) const {
  at = Content(at);
  if (Is(at, "\"'")) return QuoteEnd(at);
  if (!Is(at, "[{")) {
    size_t end = at;
    for (; at < text_.size() && !Is(at, ",]}\r\n"); ++at) {
      if (Is(at, "#") && Is(at - 1, kSpace)) break;
      if (Is(at, ":") && (at + 1 == text_.size() || Is(at + 1, " \t\r\n,]}"))) break;
      if (!Is(at, kSpace)) end = at + 1;
    }
    return end;
  }
  size_t last = at;  // the last character that was not space
  for (int depth = 0; at < text_.size();) {
    if (Is(at, "#") && Is(at - 1, kSpace)) {
      at = NextLine(at);
    } else if (Is(at, "\"'") && Is(last, "[{,:")) {
      last = at;
      at = QuoteEnd(at);
    } else {
      if (Is(at, "[{")) ++depth;
      if (Is(at, "]}") && --depth == 0) return at + 1;
      if (!Is(at, kSpace)) last = at;
      ++at;
    }
  }
  return text_.size();
}

size_t YamlText::EntryEnd(size_t at) const {
  const auto dash = [&](size_t where) { return Is(where, "-") && Is(where + 1, kSpace); };
  const size_t column = Column(at);
  size_t end = LineEnd(at);
  for (size_t line = NextLine(at); line < text_.size(); line = NextLine(line)) {
    const size_t first = SkipBlanks(line);
    if (first == LineEnd(line)) continue;
    // A list may be level with its key, and so may a closing bracket.
    if (first - line > column ||
        (first - line == column && ((dash(first) && !dash(at)) || Is(first, "]}")))) {
      end = LineEnd(line);
    } else if (!Is(first, "#")) {
      break;
    }
  }
  return end;
}

}  // namespace vpa::gitops
