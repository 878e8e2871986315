# Everything that builds, checks and demonstrates Snug. `tools/env` installs it.
name: snug
channels:
  - conda-forge
  - nodefaults
dependencies:
  # Build
  - bazel=7.7.1
  - clangxx=22.1.0
  - compiler-rt=22.1.0
  - lld=22.1.0
  - llvm-tools=22.1.0
  - libstdcxx-devel_linux-64=16.2.0
  - sysroot_linux-64=2.28
  - patchelf=0.19.2
  # Libraries. Bazel's own package fixes the versions of Abseil, protobuf and gRPC.
  - benchmark=1.9.5
  - cpp-httplib=0.43.2
  - gmock=1.17.0
  - gperftools=2.18.1
  - gtest=1.17.0
  - icu=78.3
  - libabseil=20260107.1
  - libboost-headers=1.91.0
  - libcurl=8.23.0
  - libgrpc=1.78.1
  - libprotobuf=6.33.5
  - nlohmann_json=3.12.0
  - openssl=3.6.5
  - prometheus-cpp=1.3.0
  - simdjson=4.6.11
  - yaml-cpp=0.8.0
  - zlib=1.3.2
  # Servers, clients and shells for the demo and the end-to-end tests
  - etcd=3.4.16
  - fish=4.6.0
  - grpcurl=1.9.3
  - kubernetes-client=1.34.3
  - kubernetes-server=1.34.3
  - prometheus=2.34.0
  - pytest=9.1.1
  - python=3.11.17
  - zsh=5.9
  # Packaging
  - crane=0.21.6
  - kubernetes-helm=4.2.0
  # Linters
  - buildifier=8.5.1
  - clang-tools=22.1.0
  - mypy=2.3.0
  - ruff=0.16.9
  - shellcheck=0.11.0
