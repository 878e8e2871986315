"""Local repositories for the compiler and libraries that tools/env installs.

The compiler already searches the environment for headers and libraries, so a library's target
carries only its link flags. The linker drops the shared libraries that a program does not use.
"""

# repository: {target: file names in the environment's lib/, where a final * stands for any text}
_LIBRARIES = {
    "abseil": {"abseil": ["absl_*"]},
    "beast": {"beast": []},
    "benchmark": {"benchmark": ["benchmark_main", "benchmark"]},
    "curl": {"curl": ["curl"]},
    "googletest": {"googletest": ["gmock", "gtest"], "main": ["gmock_main"]},
    "grpc": {"grpc": ["grpc++", "grpc", "gpr", "protobuf"]},
    "httplib": {"httplib": []},
    "icu": {"icu": ["icuuc"]},
    "nlohmann_json": {"nlohmann_json": []},
    "openssl": {"openssl": ["ssl", "crypto"]},
    "prometheus_cpp": {"prometheus_cpp": ["prometheus-cpp-core"]},
    "protobuf": {"lite": ["protobuf-lite"], "protobuf": ["protobuf"]},
    "simdjson": {"simdjson": ["simdjson"]},
    "tcmalloc": {"tcmalloc": ["tcmalloc_minimal"]},
    "yaml_cpp": {"yaml_cpp": ["yaml-cpp"]},
    "zlib": {"zlib": ["z"]},
}

_LIBRARY_BUILD = """
cc_library(name = "{name}", linkopts = {linkopts}, visibility = ["//visibility:public"])
"""

_TOOLCHAIN_BUILD = """
load("@snug//bazel:toolchain_config.bzl", "toolchain_config")

toolchain_config(name = "config", prefix = "{prefix}", arm64_prefix = "{arm64_prefix}")

filegroup(name = "none")

cc_toolchain(
    name = "clang",
    all_files = ":none",
    compiler_files = ":none",
    dwp_files = ":none",
    linker_files = ":none",
    objcopy_files = ":none",
    strip_files = ":none",
    toolchain_config = ":config",
)

toolchain(
    name = "toolchain",
    toolchain = ":clang",
    toolchain_type = "@bazel_tools//tools/cpp:toolchain_type",
)
"""

def _prefix(ctx, variable = "SNUG_ENV"):
    prefix = ctx.getenv(variable)
    if not prefix:
        fail("Bazel needs the pinned environment: run it as tools/bazel")
    return prefix

def _library_repository(ctx):
    files = sorted([path.basename for path in ctx.path(_prefix(ctx) + "/lib").readdir()])
    installed = [file[len("lib"):-len(".so")] for file in files if file.endswith(".so")]
    build = ""
    for name, patterns in ctx.attr.targets.items():
        linkopts = []
        for pattern in patterns:
            matches = [n for n in installed if n == pattern or pattern.endswith("*") and n.startswith(pattern[:-1])]
            if not matches:
                fail("the environment has no lib%s.so: add its package to environment.yml" % pattern)
            linkopts += ["-l" + match for match in matches]
        build += _LIBRARY_BUILD.format(name = name, linkopts = linkopts)
    ctx.file("BUILD.bazel", build)

library_repository = repository_rule(_library_repository, attrs = {"targets": attr.string_list_dict()})

def _toolchain_repository(ctx):
    ctx.file("BUILD.bazel", _TOOLCHAIN_BUILD.format(
        prefix = _prefix(ctx),
        arm64_prefix = _prefix(ctx, "SNUG_ARM64_ENV") if ctx.attr.arm64 else "",
    ))

toolchain_repository = repository_rule(_toolchain_repository, attrs = {"arm64": attr.bool()})

def _protoc_repository(ctx):
    programs = ["protoc", "grpc_cpp_plugin"]
    for program in programs:
        ctx.symlink(_prefix(ctx) + "/bin/" + program, program)
    ctx.file("BUILD.bazel", "exports_files(%s)" % programs)

protoc_repository = repository_rule(_protoc_repository)

def environment_repositories():
    """Declares every repository, so that Bazel has nothing to download."""
    toolchain_repository(name = "toolchain")
    toolchain_repository(name = "toolchain_arm64", arm64 = True)  # chosen by --config=arm64
    protoc_repository(name = "protoc")
    for name, targets in _LIBRARIES.items():
        library_repository(name = name, targets = targets)
