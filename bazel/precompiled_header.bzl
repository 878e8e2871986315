"""Precompiles the library headers that nearly every file includes.

They are most of a file's compile time. tools/lint precompiles the same list for clang-tidy.
"""

load("@bazel_tools//tools/cpp:toolchain_utils.bzl", "find_cpp_toolchain", "use_cpp_toolchain")

UNOPTIMIZED = ["-O0", "-U_FORTIFY_SOURCE"]

def _precompiled_header(ctx):
    toolchain = find_cpp_toolchain(ctx)
    features = cc_common.configure_features(
        ctx = ctx,
        cc_toolchain = toolchain,
        requested_features = ctx.features,
    )
    flags = cc_common.get_memory_inefficient_command_line(
        feature_configuration = features,
        action_name = "c++-compile",
        variables = cc_common.create_compile_variables(
            feature_configuration = features,
            cc_toolchain = toolchain,
            user_compile_flags = ctx.fragments.cpp.copts + ([] if ctx.attr.optimize else UNOPTIMIZED),
        ),
    )
    out = ctx.actions.declare_file(ctx.label.name + ".pch")
    args = ctx.actions.args()
    args.add_all(flags)
    args.add_all(ctx.attr.headers, before_each = "-include")

    # With no input file of its own, the result names no path inside one checkout.
    args.add_all(["-fpch-instantiate-templates", "-Xclang", "-fno-pch-timestamp"])
    args.add_all(["-c", "-x", "c++-header", "/dev/null", "-o", out])
    ctx.actions.run(
        executable = cc_common.get_tool_for_action(feature_configuration = features, action_name = "c++-compile"),
        arguments = [args],
        outputs = [out],
        mnemonic = "PrecompileHeader",
    )
    return [DefaultInfo(files = depset([out]))]

precompiled_header = rule(
    implementation = _precompiled_header,
    attrs = {
        "headers": attr.string_list(mandatory = True),
        "optimize": attr.bool(default = True),
        "_cc_toolchain": attr.label(default = "@bazel_tools//tools/cpp:current_cc_toolchain"),
    },
    fragments = ["cpp"],
    toolchains = use_cpp_toolchain(),
)
