// An edit of any YAML is either refused or reads back. The first byte picks the place and the edit.
#include <cstdint>
#include <string_view>
#include <vector>

#include "absl/log/check.h"
#include "gitops/yaml_edit.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  namespace gitops = vpa::gitops;
  if (size == 0) return 0;
  const std::string_view text(reinterpret_cast<const char*>(data) + 1, size - 1);
  const absl::StatusOr<gitops::Tree> tree = gitops::ParseYaml(text);
  if (!tree.ok()) return 0;
  std::vector<gitops::Path> paths;
  gitops::Walk(**tree, [&](const gitops::Path& path, const gitops::Node&) {
    if (!path.empty()) paths.push_back(path);
    return paths.size() < 64;
  });
  if (paths.empty()) return 0;

  gitops::Path path = paths[data[0] / 4 % paths.size()];
  const int kind = data[0] % 4;
  if (kind == 2) path = gitops::Join(path, {"limits", "cpu"});
  if (kind == 3) path.emplace_back("-");
  vpa::Json patch;
  CHECK_OK(gitops::AddToPatch(patch, path, kind == 1 ? gitops::Removal() : vpa::Json("5m")));
  const absl::StatusOr<std::string> edited = gitops::EditYaml(text, **tree, patch);
  if (!edited.ok()) return 0;
  const absl::StatusOr<gitops::Tree> again = gitops::ParseYaml(*edited);
  CHECK_OK(again.status());
  // What an anchor gives is for the caller to check.
  if (kind == 0 && path.back() != "-" && text.find('&') == std::string_view::npos) {
    CHECK_EQ((*again)->At(path).text, "5m");
  }
  return 0;
}
