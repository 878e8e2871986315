#include "kube/path.h"

#include <cstdint>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace vpa::kube {
namespace {

// As Escape, but never a segment that a server would resolve.
std::string Segment(std::string_view text) {
  return text == "." ? "%2E" : text == ".." ? "%2E%2E" : Escape(text);
}

}  // namespace

std::string WithQuery(std::string_view path, std::string_view name, std::string_view value) {
  return absl::StrCat(path, absl::StrContains(path, '?') ? "&" : "?", name, "=", Escape(value));
}

std::string Escape(std::string_view text) {
  std::string escaped;
  escaped.reserve(text.size());
  for (const char c : text) {
    if (absl::ascii_isalnum(c) || c == '-' || c == '.' || c == '_' || c == '~') {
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
  std::string path = slash == std::string_view::npos
                         ? absl::StrCat("/api/", Segment(api_version))
                         : absl::StrCat("/apis/", Segment(api_version.substr(0, slash)), "/",
                                        Segment(api_version.substr(slash + 1)));
  if (!ns.empty()) absl::StrAppend(&path, "/namespaces/", Segment(ns));
  absl::StrAppend(&path, "/", Segment(resource));
  return path;
}

std::string ObjectPath(std::string_view api_version, std::string_view resource, std::string_view ns,
                       std::string_view name) {
  return absl::StrCat(CollectionPath(api_version, resource, ns), "/", Segment(name));
}

std::string_view GroupOf(std::string_view api_version) {
  const size_t slash = api_version.find('/');
  return slash == std::string_view::npos ? "" : api_version.substr(0, slash);
}

}  // namespace vpa::kube
