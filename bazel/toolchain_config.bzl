"""Compiler and linker flags for the environment's Clang."""

load("@bazel_tools//tools/cpp:cc_toolchain_config_lib.bzl", "feature", "flag_group", "flag_set", "tool_path")

_ARM64 = "aarch64-conda-linux-gnu"
_COMPILE = ["c++-compile"]
_LINK = ["c++-link-executable", "c++-link-dynamic-library", "c++-link-nodeps-dynamic-library"]

def _feature(name, compile, link = [], enabled = False):
    return feature(
        name = name,
        enabled = enabled,
        flag_sets = [
            flag_set(actions = actions, flag_groups = [flag_group(flags = flags)])
            for actions, flags in [(_COMPILE, compile), (_LINK, link)]
            if flags
        ],
    )

def _sanitizer(name, flags, compile):
    return _feature(name, flags + compile + ["-gline-tables-only", "-fno-omit-frame-pointer"], flags)

def _arm64(prefix, libraries):
    """What Clang's own configuration file says for x86-64, and what makes results match there."""
    target = ["--target=" + _ARM64, "--sysroot=%s/%s/sysroot" % (libraries, _ARM64), "--gcc-toolchain=" + libraries]
    return _feature(
        "arm64",
        enabled = True,
        compile = target + [
            "-fsigned-char",
            "-isystem",
            libraries + "/include",
            # For the header-only libraries.
            "-idirafter",
            prefix + "/include",
        ],
        link = target + ["-L%s/lib" % libraries, "-Wl,-rpath,%s/lib" % libraries],
    )

def _toolchain_config(ctx):
    prefix, arm64 = ctx.attr.prefix, ctx.attr.arm64_prefix
    features = ([_arm64(prefix, arm64)] if arm64 else []) + [
        _feature(
            "defaults",
            enabled = True,
            compile = [
                "-std=c++20",
                "-fPIE",
                # Upstream's values need every product rounded before it is added.
                "-ffp-contract=off",
                "-fstack-protector-strong",
                "-ffunction-sections",
                "-fdata-sections",
                "-fvisibility-inlines-hidden",
                # Abseil's containers change layout under a sanitizer unless NDEBUG_SANITIZER is set,
                # and its prebuilt libraries were compiled with NDEBUG and without one.
                "-DNDEBUG",
                "-DNDEBUG_SANITIZER",
                "-Wall",
                "-Wextra",
                "-Wshadow",
                "-Wthread-safety",
                "-Wno-missing-field-initializers",
                "-Wno-missing-designated-field-initializers",
                "-Werror",
            ],
            link = [
                "-fuse-ld=lld",
                "-pie",
                "-pthread",
                "-Wl,--as-needed,--gc-sections,--build-id,-z,relro,-z,now",
            ],
        ),
        _feature("opt", ["-O2", "-D_FORTIFY_SOURCE=2"]),
        _feature("dbg", ["-g"]),
        _sanitizer(
            "asan",
            ["-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"],
            ["-fsanitize=fuzzer-no-link", "-D_GLIBCXX_ASSERTIONS"],
        ),
        _sanitizer("tsan", ["-fsanitize=thread"], []),
    ]
    tools = {
        "ar": "llvm-ar",
        "cpp": "clang-cpp",
        "gcc": "clang++",
        "ld": "ld.lld",
        "nm": "llvm-nm",
        "objdump": "llvm-objdump",
        "strip": "llvm-strip",
    }
    return cc_common.create_cc_toolchain_config_info(
        ctx = ctx,
        toolchain_identifier = "environment-clang",
        compiler = "clang",
        target_cpu = "aarch64" if arm64 else "k8",
        target_system_name = _ARM64 if arm64 else "x86_64-conda-linux-gnu",
        target_libc = "glibc",
        features = features,
        # Bazel does not track headers under these, so they must not be the whole prefix, which
        # holds its own work tree too. /dev/null is the input file of the precompiled header.
        cxx_builtin_include_directories = ["/dev/null"] + [
            prefix + "/" + directory
            for directory in ["include", "lib", "x86_64-conda-linux-gnu"]
        ] + ([arm64] if arm64 else []),
        tool_paths = [tool_path(name = name, path = prefix + "/bin/" + file) for name, file in tools.items()],
    )

toolchain_config = rule(
    implementation = _toolchain_config,
    attrs = {
        "arm64_prefix": attr.string(doc = "Where the arm64 libraries are, to cross-compile against them."),
        "prefix": attr.string(mandatory = True),
    },
    provides = [CcToolchainConfigInfo],
)
