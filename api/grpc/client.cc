#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "api/grpc/messages.h"
#include "api/grpc/module.h"
#include "base/status.h"
#include "base/version.h"
#include "grpcpp/create_channel.h"
#include "grpcpp/security/credentials.h"
#include "snug/v1/snug.grpc.pb.h"

namespace vpa::api {
namespace {

using Stub = pb::Recommender::Stub;

class GrpcClient : public Client {
 public:
  GrpcClient(ClientOptions options, const std::shared_ptr<grpc::Channel>& channel)
      : options_(std::move(options)), stub_(channel) {}

  absl::StatusOr<std::vector<Report>> List(const std::string& ns, bool histograms) override {
    pb::ListRecommendationsRequest request;
    request.mutable_filter()->set_namespace_(ns);
    request.set_page_size(500);
    request.set_view(histograms ? pb::VIEW_FULL : pb::VIEW_REASONS);
    std::vector<Report> reports;
    do {
      ASSIGN_OR_RETURN(const auto page, Invoke(&Stub::ListRecommendations, request));
      for (const auto& message : page.recommendations()) reports.push_back(Read(message));
      request.set_page_token(page.next_page_token());
    } while (!request.page_token().empty());
    return reports;
  }

  absl::StatusOr<Report> Explain(const std::string& ns, const std::string& name) override {
    pb::ExplainRequest request;
    request.set_namespace_(ns);
    request.set_name(name);
    ASSIGN_OR_RETURN(const auto message, Invoke(&Stub::Explain, request));
    return Read(message);
  }

 private:
  template <typename Request, typename Response>
  absl::StatusOr<Response> Invoke(grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&,
                                                               Response*),
                                  const Request& request) {
    grpc::ClientContext context;
    context.set_deadline(absl::ToChronoTime(absl::Now() + options_.timeout));
    if (!options_.token.empty()) context.AddMetadata("authorization", "Bearer " + options_.token);
    Response response;
    const grpc::Status status = (stub_.*method)(&context, request, &response);
    if (status.ok()) return response;
    return absl::Status(static_cast<absl::StatusCode>(status.error_code()),
                        absl::StrCat(options_.address, ": ", status.error_message()));
  }

  const ClientOptions options_;
  Stub stub_;
};

}  // namespace

std::unique_ptr<Client> GrpcModule::Connect(const ClientOptions& options, const ClientKeys& keys,
                                            bool may_use_proxy) {
  grpc::ChannelArguments arguments;
  arguments.SetUserAgentPrefix(absl::StrCat("snug/", kVersion));
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, may_use_proxy ? 1 : 0);
  arguments.SetMaxReceiveMessageSize(64 << 20);
  if (!options.server_name.empty()) arguments.SetSslTargetNameOverride(options.server_name);
  const auto credentials = options.tls ? grpc::SslCredentials({keys.ca, keys.key, keys.certificate})
                                       : grpc::InsecureChannelCredentials();
  return std::make_unique<GrpcClient>(
      options, grpc::CreateCustomChannel("dns:///" + options.address, credentials, arguments));
}

}  // namespace vpa::api
