#include "kube/labels.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_split.h"
#include "kube/object_meta.h"

namespace vpa::kube {
namespace {

// Takes the text up to the next NUL, and the NUL.
std::string_view NextPart(std::string_view& packed) {
  const std::string_view part = packed.substr(0, packed.find('\0'));
  packed.remove_prefix(part.size() + 1);
  return part;
}

bool IsName(std::string_view text) {
  return !text.empty() && text.size() <= 63 && absl::ascii_isalnum(text.front()) &&
         absl::ascii_isalnum(text.back()) && std::ranges::all_of(text, [](char c) {
           return absl::ascii_isalnum(c) || c == '-' || c == '_' || c == '.';
         });
}

}  // namespace

Labels::Labels(std::vector<Pair> pairs) {
  std::erase_if(pairs, [](const Pair& pair) {
    return pair.first.find('\0') != pair.first.npos || pair.second.find('\0') != pair.second.npos;
  });
  std::ranges::sort(pairs);
  size_t size = 0;
  for (const auto& [key, value] : pairs) size += key.size() + value.size() + 2;
  packed_.reserve(size);
  for (const auto& [key, value] : pairs) {
    packed_.append(key).append(1, '\0').append(value).append(1, '\0');
  }
}

Labels Labels::Read(Value parent, int number, std::string_view name) {
  std::vector<Pair> pairs;
  ForEachString(parent, number, name, [&](std::string_view key, std::string_view value) {
    pairs.emplace_back(key, value);
  });
  return Labels(std::move(pairs));
}

std::optional<std::string_view> Labels::Find(std::string_view key) const {
  for (std::string_view rest = packed_; !rest.empty();) {
    const std::string_view found = NextPart(rest);
    const std::string_view value = NextPart(rest);
    if (found == key) return value;
  }
  return std::nullopt;
}

void Labels::ForEach(absl::FunctionRef<void(std::string_view, std::string_view)> visit) const {
  for (std::string_view rest = packed_; !rest.empty();) {
    const std::string_view key = NextPart(rest);
    visit(key, NextPart(rest));
  }
}

Labels Labels::Intersect(const Labels& other) const {
  std::vector<Pair> shared;
  ForEach([&](std::string_view key, std::string_view value) {
    if (other.Find(key) == value) shared.emplace_back(key, value);
  });
  return Labels(std::move(shared));
}

bool IsSubdomain(std::string_view text) {
  const auto is_lower = [](char c) { return absl::ascii_islower(c) || absl::ascii_isdigit(c); };
  for (const std::string_view part : absl::StrSplit(text, '.')) {
    if (part.empty() || !is_lower(part.front()) || !is_lower(part.back()) ||
        !std::ranges::all_of(part, [&](char c) { return is_lower(c) || c == '-'; })) {
      return false;
    }
  }
  return text.size() <= 253;
}

bool IsLabelKey(std::string_view text) {
  const size_t slash = text.find('/');
  if (slash == text.npos) return IsName(text);
  return IsSubdomain(text.substr(0, slash)) && IsName(text.substr(slash + 1));
}

bool IsLabelValue(std::string_view text) { return text.empty() || IsName(text); }

}  // namespace vpa::kube
