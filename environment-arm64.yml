# The libraries that the arm64 build compiles against and ships. `tools/env --arm64` installs them.
# The compiler, the other programs and the header-only libraries come from environment.yml.
name: snug-arm64
channels:
  - conda-forge
  - nodefaults
dependencies:
  - libgcc-devel_linux-aarch64=16.2.0
  - libstdcxx-devel_linux-aarch64=16.2.0
  - sysroot_linux-aarch64=2.28
  # As in environment.yml. Its protoc generates code for just that protobuf, and its Abseil gives
  # the names of the libraries to link.
  - icu=78.3
  - libabseil=20260107.1
  - libcurl=8.23.0
  - libprotobuf=6.33.5
  - openssl=3.6.5
  - prometheus-cpp=1.3.0
  - yaml-cpp=0.8.0
  - zlib=1.3.2
  # Older than in environment.yml.
  - libgrpc=1.78.0
  - simdjson=4.2.4
