// Where things are in the API. Every name is escaped, since some come from users' objects.
#pragma once

#include <string>
#include <string_view>

namespace vpa::kube {

// `path` with one more query parameter. `value` is escaped.
std::string WithQuery(std::string_view path, std::string_view name, std::string_view value);

// `text` as one path segment or query value.
std::string Escape(std::string_view text);

// "/apis/apps/v1/namespaces/web/deployments" from ("apps/v1", "deployments", "web").
// An empty `ns` means every namespace.
std::string CollectionPath(std::string_view api_version, std::string_view resource,
                           std::string_view ns);
// The same, followed by "/<name>".
std::string ObjectPath(std::string_view api_version, std::string_view resource, std::string_view ns,
                       std::string_view name);

// "apps" from "apps/v1"; empty for the core group's "v1".
std::string_view GroupOf(std::string_view api_version);

}  // namespace vpa::kube
