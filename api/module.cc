#include "api/module.h"

#include <dlfcn.h>

#include <filesystem>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "base/version.h"

namespace vpa::api {
namespace {

constexpr char kModuleFile[] = "libsnug_grpc.so";

absl::StatusOr<Module*> Open(const std::string& path) {
  void* const library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const entry = library != nullptr ? dlsym(library, "SnugGrpcModule") : nullptr;
  if (entry == nullptr) {
    return absl::FailedPreconditionError(absl::StrCat("cannot load the gRPC module: ", dlerror()));
  }
  Module* const module = reinterpret_cast<decltype(&SnugGrpcModule)>(entry)(kVersion);
  if (module != nullptr) return module;
  return absl::FailedPreconditionError(absl::StrCat(
      path, " is from another version of Snug; install the one that came with ", kVersion));
}

}  // namespace

absl::StatusOr<Module*> LoadModule() {
  std::error_code error;
  const std::filesystem::path own = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error) return absl::ErrnoToStatus(error.value(), "cannot find this program's folder");
  const std::filesystem::path folder = own.parent_path();
  const std::filesystem::path libraries = folder.parent_path() / "lib";
  for (const std::filesystem::path& path : {folder / kModuleFile, libraries / kModuleFile}) {
    if (std::filesystem::exists(path, error)) return Open(path);
  }
  return absl::FailedPreconditionError(absl::StrCat("gRPC needs ", kModuleFile,
                                                    ", which comes with snug; put it in ",
                                                    folder.string(), " or ", libraries.string()));
}

}  // namespace vpa::api
