// The environment's gRPC and Eigen compile, link and run with our toolchain.
#include <Eigen/Core>

#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"
#include "gtest/gtest.h"

namespace {

TEST(LibrariesTest, GrpcMakesAnIdleChannel) {
  const auto channel = grpc::CreateChannel("127.0.0.1:1", grpc::InsecureChannelCredentials());
  EXPECT_EQ(channel->GetState(/*try_to_connect=*/false), GRPC_CHANNEL_IDLE);
}

TEST(LibrariesTest, EigenMultiplies) {
  EXPECT_EQ(Eigen::Vector2d(1, 2).dot(Eigen::Vector2d(3, 4)), 11);
}

}  // namespace
