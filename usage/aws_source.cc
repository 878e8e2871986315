#include "usage/aws_source.h"

#include <algorithm>
#include <cstdlib>
#include <initializer_list>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "base/read_file.h"
#include "base/status.h"
#include "base/text.h"
#include "kube/value.h"
#include "net/endpoint.h"

namespace vpa::usage {
namespace {

using Kind = AwsSource::Kind;

constexpr size_t kMaxFileBytes = size_t{1} << 20;

// The first of them that is set.
std::string Variable(std::initializer_list<const char*> names, std::string_view otherwise = "") {
  for (const char* name : names) {
    if (const char* value = std::getenv(name); value != nullptr && *value != '\0') {
      return std::string(absl::StripAsciiWhitespace(value));
    }
  }
  return std::string(otherwise);
}

absl::Status CheckKeys(const net::AwsKeys& keys) {
  if (keys.id.empty() || keys.secret.empty()) {
    return absl::InvalidArgumentError("the access key or its secret is missing");
  }
  for (const std::string* text : {&keys.id, &keys.secret, &keys.session_token}) {
    if (!std::ranges::all_of(*text, absl::ascii_isgraph)) {
      return absl::InvalidArgumentError("a key has a space or a control character");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<AwsGrant> MakeGrant(std::string_view id, std::string_view secret,
                                   std::string_view token, std::string_view expiry) {
  AwsGrant grant = {{std::string(id), std::string(secret), std::string(token)}};
  RETURN_IF_ERROR(CheckKeys(grant.keys));
  if (!expiry.empty() && !absl::ParseTime(absl::RFC3339_full, expiry, &grant.expiry, nullptr)) {
    return absl::InvalidArgumentError("the expiration is not a time");
  }
  return grant;
}

// Enough for STS, whose values are words, times and base64.
std::string_view Element(std::string_view xml, std::string_view name) {
  const std::string tag = absl::StrCat("<", name, ">");
  const size_t start = xml.find(tag);
  if (start == xml.npos) return "";
  xml.remove_prefix(start + tag.size());
  const size_t end = xml.find('<');
  return end == xml.npos ? "" : absl::StripAsciiWhitespace(xml.substr(0, end));
}

absl::StatusOr<AwsSource> WebIdentity(std::string token_file, std::string_view default_region) {
  const std::string region = Variable({"AWS_REGION", "AWS_DEFAULT_REGION"}, default_region);
  const std::string sts = absl::StrCat("https://sts.", region, ".amazonaws.com",
                                       region.starts_with("cn-") ? ".cn" : "");
  AwsSource source = {.kind = Kind::kWebIdentity,
                      .name = "STS, for $AWS_ROLE_ARN",
                      .url = Variable({"AWS_ENDPOINT_URL_STS", "AWS_ENDPOINT_URL"}, sts),
                      .file = std::move(token_file),
                      .role = Variable({"AWS_ROLE_ARN"}),
                      .session = Variable({"AWS_ROLE_SESSION_NAME"}, "snug")};
  if (source.role.empty()) {
    return absl::InvalidArgumentError("$AWS_WEB_IDENTITY_TOKEN_FILE needs $AWS_ROLE_ARN");
  }
  return source;
}

absl::StatusOr<AwsSource> Container(std::string url) {
  const std::string name = "$AWS_CONTAINER_CREDENTIALS_FULL_URI";
  const absl::StatusOr<net::Endpoint> endpoint = net::Endpoint::Parse(url);
  if (!endpoint.ok()) return WithContext(name, endpoint.status());
  // As in the SDKs, the token travels in the clear only within the node.
  if (!endpoint->https &&
      !net::BypassesProxy(*endpoint, "169.254.170.2,169.254.170.23,fd00:ec2::23")) {
    return absl::InvalidArgumentError(
        name + " must be https, or on loopback or the Pod Identity agent's address");
  }
  return AwsSource{.kind = Kind::kContainer,
                   .name = name,
                   .url = std::move(url),
                   .file = Variable({"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"}),
                   .token = Variable({"AWS_CONTAINER_AUTHORIZATION_TOKEN"})};
}

}  // namespace

absl::StatusOr<AwsSource> AwsSource::Find(std::string_view region) {
  const net::AwsKeys keys = {Variable({"AWS_ACCESS_KEY_ID"}), Variable({"AWS_SECRET_ACCESS_KEY"}),
                             Variable({"AWS_SESSION_TOKEN"})};
  if (!keys.id.empty() || !keys.secret.empty()) {
    const std::string name = "$AWS_ACCESS_KEY_ID and $AWS_SECRET_ACCESS_KEY";
    RETURN_IF_ERROR(WithContext(name, CheckKeys(keys)));
    return AwsSource{.name = name, .keys = keys};
  }
  if (std::string file = Variable({"AWS_WEB_IDENTITY_TOKEN_FILE"}); !file.empty()) {
    return WebIdentity(std::move(file), region);
  }

  const std::string path =
      Variable({"AWS_SHARED_CREDENTIALS_FILE"}, Variable({"HOME"}) + "/.aws/credentials");
  const std::string profile = Variable({"AWS_PROFILE"}, "default");
  const std::string name = absl::StrCat("profile ", Quoted(profile), " in ", Printable(path));
  const absl::StatusOr<std::string> text = ReadFile(path, kMaxFileBytes);
  const absl::Status in_file =
      text.ok() ? AwsGrant::FromProfile(*text, profile).status() : text.status();
  if (in_file.ok()) {
    return AwsSource{.kind = Kind::kFile, .name = name, .file = path, .profile = profile};
  }
  // Going on would act as someone other than who was asked for.
  if (profile != "default") {
    return absl::InvalidArgumentError(
        absl::StrCat(name, ": ", in_file.message(),
                     "; for single sign-on or a role, set the variables that `aws configure "
                     "export-credentials --format env` prints"));
  }

  if (std::string url = Variable({"AWS_CONTAINER_CREDENTIALS_FULL_URI"}); !url.empty()) {
    return Container(std::move(url));
  }
  if (std::string url = Variable({"AWS_EC2_METADATA_SERVICE_ENDPOINT"}); !url.empty()) {
    return AwsSource{.kind = Kind::kInstance,
                     .name = "$AWS_EC2_METADATA_SERVICE_ENDPOINT",
                     .url = std::move(url)};
  }
  return absl::InvalidArgumentError(
      "there are no AWS credentials; give the service account a role with EKS Pod Identity or "
      "IRSA, or set $AWS_ACCESS_KEY_ID and $AWS_SECRET_ACCESS_KEY, $AWS_PROFILE, or for the "
      "node's role $AWS_EC2_METADATA_SERVICE_ENDPOINT");
}

absl::StatusOr<AwsGrant> AwsGrant::FromSts(std::string_view xml) {
  return MakeGrant(Element(xml, "AccessKeyId"), Element(xml, "SecretAccessKey"),
                   Element(xml, "SessionToken"), Element(xml, "Expiration"));
}

absl::StatusOr<AwsGrant> AwsGrant::FromJson(std::string_view json) {
  kube::Document document;
  const absl::StatusOr<kube::Value> root = document.Parse(kube::Encoding::kJson, json);
  if (!root.ok()) return absl::InvalidArgumentError("the reply is not JSON");
  return MakeGrant(root->Get("AccessKeyId").String(), root->Get("SecretAccessKey").String(),
                   root->Get("Token").String(), root->Get("Expiration").String());
}

absl::StatusOr<AwsGrant> AwsGrant::FromProfile(std::string_view text, std::string_view profile) {
  const std::string heading = absl::StrCat("[", profile, "]");
  std::string_view id, secret, token;
  bool inside = false;
  for (std::string_view line : absl::StrSplit(text, '\n')) {
    line = absl::StripAsciiWhitespace(line);
    if (line.starts_with('[')) inside = line.starts_with(heading);
    const size_t equals = line.find('=');
    if (!inside || equals == line.npos) continue;
    const std::string name =
        absl::AsciiStrToLower(absl::StripAsciiWhitespace(line.substr(0, equals)));
    const std::string_view value = absl::StripAsciiWhitespace(line.substr(equals + 1));
    if (name == "aws_access_key_id") id = value;
    if (name == "aws_secret_access_key") secret = value;
    if (name == "aws_session_token") token = value;
  }
  return MakeGrant(id, secret, token, "");
}

std::string_view StsErrorCode(std::string_view xml) {
  const std::string_view code = Element(xml, "Code");
  return code.size() <= 60 && std::ranges::all_of(code, absl::ascii_isalpha) ? code : "";
}

}  // namespace vpa::usage
