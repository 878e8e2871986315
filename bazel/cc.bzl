"""The C++ rules that BUILD files use: Bazel's own, plus the project's conventions."""

load(":precompiled_header.bzl", "UNOPTIMIZED")

def _with_pch(pch, copts):
    return {
        "additional_compiler_inputs": [pch],
        "copts": ["-include-pch", "$(location %s)" % pch] + copts,
    }

def snug_library(name, copts = [], **kwargs):
    """A cc_library that compiles against the precompiled header."""
    native.cc_library(name = name, **(_with_pch("//bazel:pch", copts) | kwargs))

def snug_folder(name, **kwargs):
    """A library of all the sources in the package's subfolder of that name."""
    snug_library(name = name, srcs = native.glob([name + "/*.cc"]), hdrs = native.glob([name + "/*.h"], allow_empty = True), **kwargs)

def snug_test_library(name, copts = [], deps = [], **kwargs):
    """Code for tests alone, unoptimized because that compiles faster."""
    native.cc_library(
        name = name,
        testonly = True,
        deps = deps + ["@googletest"],
        **(_with_pch("//bazel:test_pch", UNOPTIMIZED + copts) | kwargs)
    )

def snug_binary(name, srcs, deps, testonly = False, **kwargs):
    """A program."""
    snug_library(name = name + "_objects", srcs = srcs, deps = deps, testonly = testonly, alwayslink = True)
    native.cc_binary(name = name, deps = [name + "_objects"], testonly = testonly, **kwargs)

def snug_test(name, srcs, deps, size = "medium", **kwargs):
    """A GoogleTest program. Tag it "threads" to have it run under ThreadSanitizer too."""
    snug_test_library(name = name + "_objects", srcs = srcs, deps = deps, alwayslink = True)
    native.cc_test(name = name, size = size, deps = [name + "_objects", "@googletest//:main"], **kwargs)

def snug_fuzzer(name, deps, runs = 20000):
    """A libFuzzer target in <name>.cc, seeded from corpus/<name>/; as a test, a short seeded run.

    It is built only with --config=asan.
    """
    corpus = native.glob(["corpus/%s/*" % name], allow_empty = False)
    snug_library(
        name = name + "_objects",
        srcs = [name + ".cc"],
        deps = deps,
        testonly = True,
        alwayslink = True,
        tags = ["manual"],
    )
    native.cc_test(
        name = name,
        size = "medium",
        args = [
            "-seed=1",
            "-runs=%d" % runs,
            "-timeout=30",
            "-seed_inputs=" + ",".join(["$(rootpath %s)" % file for file in corpus]),
        ],
        data = corpus,
        linkopts = ["-fsanitize=fuzzer"],
        tags = ["fuzz"],
        target_compatible_with = select({
            "//bazel:asan": [],
            "//conditions:default": ["//bazel:never"],
        }),
        deps = [name + "_objects"],
    )
