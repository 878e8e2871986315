// Nothing here makes a client, so nothing is sent.
#include "usage/aws_source.h"

#include <list>
#include <map>
#include <optional>
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "tests/net/harness.h"

namespace vpa::usage {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;
using Variables = std::map<std::string, std::string>;

absl::StatusOr<AwsSource> FindWith(const Variables& variables) {
  std::list<net::ScopedVariable> scope;
  for (const char* name :
       {"HOME", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN", "AWS_PROFILE",
        "AWS_SHARED_CREDENTIALS_FILE", "AWS_WEB_IDENTITY_TOKEN_FILE", "AWS_ROLE_ARN",
        "AWS_CONTAINER_CREDENTIALS_FULL_URI", "AWS_EC2_METADATA_SERVICE_ENDPOINT"}) {
    const auto found = variables.find(name);
    scope.emplace_back(name,
                       found != variables.end() ? std::optional(found->second) : std::nullopt);
  }
  return AwsSource::Find("eu-west-1");
}

TEST(AwsSourceTest, TakesSourcesInTheOrderOfTheSdks) {
  using enum AwsSource::Kind;
  const std::string file =
      net::WriteTestFile("credentials", "[default]\naws_access_key_id=A\naws_secret_access_key=B");
  const std::pair<Variables, AwsSource::Kind> kRising[] = {
      {{{"AWS_EC2_METADATA_SERVICE_ENDPOINT", "http://127.0.0.1:1"}}, kInstance},
      {{{"AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://127.0.0.1:1/v1"}}, kContainer},
      {{{"AWS_SHARED_CREDENTIALS_FILE", file}}, kFile},
      {{{"AWS_WEB_IDENTITY_TOKEN_FILE", "/token"}, {"AWS_ROLE_ARN", "role"}}, kWebIdentity},
      {{{"AWS_ACCESS_KEY_ID", "A"}, {"AWS_SECRET_ACCESS_KEY", "B"}}, kEnvironment},
  };
  Variables variables;
  for (const auto& [more, want] : kRising) {
    variables.insert(more.begin(), more.end());
    const absl::StatusOr<AwsSource> source = FindWith(variables);
    ASSERT_TRUE(source.ok()) << source.status();
    EXPECT_EQ(source->kind, want);
  }
}

TEST(AwsSourceTest, RefusesWhatIsHalfSetUp) {
  const std::pair<Variables, std::string_view> kCases[] = {
      {{}, "no AWS credentials"},
      {{{"AWS_SECRET_ACCESS_KEY", "hush"}}, "is missing"},
      {{{"AWS_ACCESS_KEY_ID", "A"}, {"AWS_SECRET_ACCESS_KEY", "hush\nx"}}, "control character"},
      {{{"AWS_WEB_IDENTITY_TOKEN_FILE", "/token"}}, "needs $AWS_ROLE_ARN"},
      {{{"AWS_PROFILE", "sso"}}, "export-credentials"},
      {{{"AWS_CONTAINER_CREDENTIALS_FULL_URI", "http://agent.invalid/hush"}}, "must be https"},
  };
  for (const auto& [variables, want] : kCases) {
    const std::string message(FindWith(variables).status().message());
    EXPECT_THAT(message, HasSubstr(want));
    EXPECT_THAT(message, Not(HasSubstr("hush")));
  }
}

TEST(AwsGrantTest, ReadsEachForm) {
  const absl::Time expiry = absl::FromUnixSeconds(86400);
  const std::pair<absl::StatusOr<AwsGrant>, absl::Time> kCases[] = {
      {AwsGrant::FromSts("<Credentials><SessionToken>\n t= \n</SessionToken><SecretAccessKey>s/"
                         "</SecretAccessKey><Expiration>1970-01-02T00:00:00Z</Expiration>"
                         "<AccessKeyId>K</AccessKeyId></Credentials>"),
       expiry},
      {AwsGrant::FromJson(R"({"AccessKeyId":"K","SecretAccessKey":"s\/","Token":"t=",
                              "Expiration":"1970-01-02T00:00:00Z"})"),
       expiry},
      {AwsGrant::FromProfile("[a]\r\n# aws_session_token = x\r\nAWS_ACCESS_KEY_ID = K\r\n"
                             "aws_secret_access_key=s/\naws_session_token = t=\n"
                             "[ab]\naws_access_key_id = L\n",
                             "a"),
       absl::InfiniteFuture()},
  };
  for (const auto& [grant, want] : kCases) {
    ASSERT_TRUE(grant.ok()) << grant.status();
    EXPECT_THAT(grant->keys, testing::FieldsAre("K", "s/", "t="));
    EXPECT_EQ(grant->expiry, want);
  }
}

TEST(AwsGrantTest, RefusesTheRestWithoutQuotingIt) {
  for (const absl::StatusOr<AwsGrant>& grant : {
           AwsGrant::FromSts("<AccessKeyId>K</AccessKeyId><SecretAccessKey>hush"),
           AwsGrant::FromJson("hush"),
           AwsGrant::FromJson(R"({"AccessKeyId":1,"SecretAccessKey":"hush"})"),
           AwsGrant::FromJson(R"({"AccessKeyId":"K","SecretAccessKey":"s","Expiration":"hush"})"),
           AwsGrant::FromJson(R"({"AccessKeyId":"K","SecretAccessKey":"s","Token":"hush\r\nA:"})"),
       }) {
    EXPECT_FALSE(grant.ok());
    EXPECT_THAT(grant.status().message(), Not(HasSubstr("hush")));
  }
}

}  // namespace
}  // namespace vpa::usage
