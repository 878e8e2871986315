#include "kube/path.h"

#include <algorithm>
#include <cstdint>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace vpa::kube {
namespace {

constexpr size_t kUsualPathBytes = 159;

bool IsUnreserved(char c) {
  return absl::ascii_isalnum(c) || c == '-' || c == '.' || c == '_' || c == '~';
}

// Appends a slash and `text`, escaped, but never as a segment that a server would resolve.
void AppendSegment(std::string_view text, std::string& path) {
  path += '/';
  if (text == "." || text == "..") {
    path += text == "." ? "%2E" : "%2E%2E";
  } else if (std::ranges::all_of(text, IsUnreserved)) {
    path += text;
  } else {
    path += Escape(text);
  }
}

}  // namespace

std::string WithQuery(std::string_view path, std::string_view name, std::string_view value) {
  return absl::StrCat(path, absl::StrContains(path, '?') ? "&" : "?", name, "=", Escape(value));
}

std::string Escape(std::string_view text) {
  std::string escaped;
  escaped.reserve(text.size());
  for (const char c : text) {
    if (IsUnreserved(c)) {
      escaped.push_back(c);
    } else {
      absl::StrAppendFormat(&escaped, "%%%02X", static_cast<uint8_t>(c));
    }
  }
  return escaped;
}

std::string CollectionPath(std::string_view api_version, std::string_view resource,
                           std::string_view ns) {
  const size_t slash = api_version.find('/');
  const bool core = slash == std::string_view::npos;
  std::string path;
  path.reserve(kUsualPathBytes);
  path += core ? "/api" : "/apis";
  AppendSegment(api_version.substr(0, slash), path);
  if (!core) AppendSegment(api_version.substr(slash + 1), path);
  if (!ns.empty()) AppendSegment(ns, path += "/namespaces");
  AppendSegment(resource, path);
  return path;
}

std::string ObjectPath(std::string_view api_version, std::string_view resource, std::string_view ns,
                       std::string_view name) {
  std::string path = CollectionPath(api_version, resource, ns);
  AppendSegment(name, path);
  return path;
}

std::string_view GroupOf(std::string_view api_version) {
  const size_t slash = api_version.find('/');
  return slash == std::string_view::npos ? "" : api_version.substr(0, slash);
}

}  // namespace vpa::kube
