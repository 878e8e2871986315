workspace(name = "snug")

load("//bazel:environment.bzl", "environment_repositories")

environment_repositories()

register_toolchains("@toolchain//:all")
