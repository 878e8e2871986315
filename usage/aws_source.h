// Where AWS credentials come from, by the variables that AWS's SDKs read, and in what form.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "net/http_client.h"

namespace vpa::usage {

// Errors in this file never quote a secret.

struct AwsSource {
  enum class Kind : uint8_t {
    kEnvironment,
    kWebIdentity,  // IAM roles for service accounts
    kFile,
    kContainer,  // EKS Pod Identity
    kInstance,   // the node's role
  };

  // The first that the environment sets up, in the order above. Sends nothing. Unlike the SDKs, it
  // never falls back on the node's role unasked. `region` is for STS, if no variable names one.
  static absl::StatusOr<AwsSource> Find(std::string_view region);

  Kind kind = Kind::kEnvironment;
  std::string name;  // for messages
  std::string url;   // of the service to ask, if any
  std::string file;  // with the token to show it; for kFile, with the keys
  std::string token;
  std::string role;
  std::string session;
  std::string profile;
  net::AwsKeys keys;  // for kEnvironment
};

struct AwsGrant {
  // STS's XML.
  static absl::StatusOr<AwsGrant> FromSts(std::string_view xml);
  // The JSON of the Pod Identity agent and of the instance metadata service.
  static absl::StatusOr<AwsGrant> FromJson(std::string_view json);
  // A file like ~/.aws/credentials.
  static absl::StatusOr<AwsGrant> FromProfile(std::string_view text, std::string_view profile);

  net::AwsKeys keys;
  absl::Time expiry = absl::InfiniteFuture();
};

// The code in an error from STS, such as "AccessDenied"; empty if there is none.
std::string_view StsErrorCode(std::string_view xml);

}  // namespace vpa::usage
