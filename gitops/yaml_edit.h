// Edits YAML or JSON in place: every byte that an edit does not concern stays.
#pragma once

#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "base/json.h"
#include "gitops/yaml_tree.h"

namespace vpa::gitops {

// The value that removes a key or an item.
inline Json Removal() { return Json::value_t::discarded; }

// Adds to `patch` that `path` is to be `value`: a string, null or Removal(). The path starts with
// the index of a document. It may lead into a literal scalar (`|`) that holds YAML, again starting
// with a document. A last key of "-" appends any value to a list.
// Fails if the patch already has another value there.
absl::Status AddToPatch(Json& patch, const Path& path, const Json& value);

// `text`, whose tree is `documents`, with `patch` applied, and checked by parsing it again.
// Missing maps are added in the style of their surroundings. A map that loses all its keys becomes
// `{}`, except that `requests` and `limits` go too.
// An edit through an alias changes the anchor, and so its other aliases: the caller must check
// them.
absl::StatusOr<std::string> EditYaml(std::string_view text, const Node& documents,
                                     const Json& patch);

// `value`, a map or a list, as a document in block style.
std::string ToYaml(const Json& value);

}  // namespace vpa::gitops
