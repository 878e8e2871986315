// Each call has a thread of its own, which blocks on the Api.
#include <chrono>
#include <map>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/log/globals.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "api/grpc/messages.h"
#include "api/grpc/module.h"
#include "base/status.h"
#include "base/version.h"
#include "grpcpp/ext/proto_server_reflection_plugin.h"
#include "grpcpp/health_check_service_interface.h"
#include "grpcpp/resource_quota.h"
#include "grpcpp/security/auth_metadata_processor.h"
#include "grpcpp/security/server_credentials.h"
#include "grpcpp/server.h"
#include "grpcpp/server_builder.h"
#include "snug/v1/snug.grpc.pb.h"

namespace vpa::api {
namespace {

using explain::Detail;
using grpc::ServerContext;
using Metadata = std::multimap<grpc::string_ref, grpc::string_ref>;

constexpr int kMaxRequestBytes = 4 << 20;
// Room for every watch and Ingest stream, and as many unary calls as there are watches.
constexpr int kMaxThreads = 256;
constexpr int kReloadSeconds = 1;

std::string_view Header(const Metadata& metadata, const char* key) {
  const auto found = metadata.find(key);
  if (found == metadata.end()) return {};
  return {found->second.data(), found->second.size()};
}

Call CallerOf(const Metadata& metadata, const grpc::AuthContext* peer) {
  constexpr std::string_view kBearer = "bearer ";
  Call call = {.certified = peer != nullptr &&
                            !peer->FindPropertyValues(GRPC_X509_PEM_CERT_PROPERTY_NAME).empty()};
  const std::string_view header = Header(metadata, "authorization");
  if (absl::StartsWithIgnoreCase(header, kBearer)) {
    call.token = absl::StripAsciiWhitespace(header.substr(kBearer.size()));
  }
  return call;
}

// The two have the same codes.
grpc::Status ToGrpc(const absl::Status& status) {
  return {static_cast<grpc::StatusCode>(status.code()), std::string(status.message())};
}

// Refuses unknown callers every service but health, before their messages are read.
class Authenticator : public grpc::AuthMetadataProcessor {
 public:
  explicit Authenticator(const ServerSetup& setup) : setup_(setup) {}

  grpc::Status Process(const InputMetadata& metadata, grpc::AuthContext* peer,
                       OutputMetadata* /*consumed*/, OutputMetadata* /*response*/) override {
    if (Header(metadata, ":path").starts_with("/grpc.health.v1.Health/")) return grpc::Status::OK;
    const absl::Status status = setup_.api->Authenticate(CallerOf(metadata, peer));
    if (!status.ok()) setup_.finished("", status.code());
    return ToGrpc(status);
  }

 private:
  const ServerSetup& setup_;
};

class Service : public pb::Recommender::Service {
 public:
  explicit Service(const ServerSetup& setup) : setup_(setup), api_(*setup.api) {}

  grpc::Status GetRecommendation(ServerContext* context,
                                 const pb::GetRecommendationRequest* request,
                                 pb::Recommendation* response) override {
    return Handle("GetRecommendation", *context, [&](const Call& call) {
      return Get(call, {request->namespace_(), request->name()}, pb::VIEW_UNSPECIFIED, *response);
    });
  }

  grpc::Status Explain(ServerContext* context, const pb::ExplainRequest* request,
                       pb::Recommendation* response) override {
    return Handle("Explain", *context, [&](const Call& call) {
      return Get(call, {request->namespace_(), request->name()}, pb::VIEW_FULL, *response);
    });
  }

  grpc::Status ListRecommendations(ServerContext* context,
                                   const pb::ListRecommendationsRequest* request,
                                   pb::ListRecommendationsResponse* response) override {
    return Handle("ListRecommendations", *context, [&](const Call& call) {
      ASSIGN_OR_RETURN(const ListQuery query, Read(*request));
      ASSIGN_OR_RETURN(const Page page, api_.List(call, query));
      for (const Report& report : page.reports) {
        Write(report, request->view(), setup_.summarize, *response->add_recommendations());
      }
      response->set_next_page_token(page.next_token);
      return absl::OkStatus();
    });
  }

  grpc::Status WatchRecommendations(ServerContext* context,
                                    const pb::WatchRecommendationsRequest* request,
                                    grpc::ServerWriter<pb::WatchEvent>* stream) override {
    return Handle("WatchRecommendations", *context, [&](const Call& call) {
      ASSIGN_OR_RETURN(const Filter filter, Read(request->filter()));
      return api_.Watch(call, filter, [&](Change change, const Report& report) {
        return stream->Write(EventOf(change, report));
      });
    });
  }

  grpc::Status Preview(ServerContext* context, const pb::PreviewRequest* request,
                       pb::PreviewResponse* response) override {
    return Handle("Preview", *context, [&](const Call& call) {
      ASSIGN_OR_RETURN(const Tuning tuning, Read(request->settings()));
      ASSIGN_OR_RETURN(const Comparison both,
                       api_.Preview(call, {request->namespace_(), request->name()}, tuning));
      Write(both.current, pb::VIEW_FULL, setup_.summarize, *response->mutable_current());
      Write(both.preview, pb::VIEW_FULL, setup_.summarize, *response->mutable_preview());
      return absl::OkStatus();
    });
  }

  grpc::Status Ingest(
      ServerContext* context,
      grpc::ServerReaderWriter<pb::IngestResponse, pb::IngestRequest>* stream) override {
    const auto read = [&]() -> std::optional<absl::StatusOr<Batch>> {
      pb::IngestRequest request;
      if (!stream->Read(&request)) return std::nullopt;
      return Read(request);
    };
    const auto write = [&](const Receipt& receipt) { return stream->Write(ToMessage(receipt)); };
    return Handle("Ingest", *context,
                  [&](const Call& call) { return api_.Ingest(call, read, write); });
  }

 private:
  grpc::Status Handle(std::string_view method, ServerContext& context,
                      absl::FunctionRef<absl::Status(const Call&)> body) const {
    Call call = CallerOf(context.client_metadata(), context.auth_context().get());
    const auto left = context.deadline() - std::chrono::system_clock::now();
    // gRPC enforces longer ones itself, and the sum could overflow.
    if (left < std::chrono::hours(24)) call.deadline = std::chrono::steady_clock::now() + left;
    call.cancelled = [&context] { return context.IsCancelled(); };
    call.cancel = [&context] { context.TryCancel(); };
    const absl::Status status = body(call);
    setup_.finished(method, status.code());
    return ToGrpc(status);
  }

  absl::Status Get(const Call& call, Name name, pb::View view, pb::Recommendation& out) const {
    const Detail detail = view == pb::VIEW_FULL ? Detail::kFull : Detail::kBrief;
    ASSIGN_OR_RETURN(const Report report, api_.Get(call, std::move(name), detail));
    Write(report, view, setup_.summarize, out);
    return absl::OkStatus();
  }

  static pb::WatchEvent EventOf(Change change, const Report& report) {
    pb::WatchEvent event;
    if (change == Change::kSynced) {
      event.set_type(pb::WatchEvent::TYPE_SYNCED);
    } else if (change == Change::kDeleted) {
      event.set_type(pb::WatchEvent::TYPE_DELETED);
      event.mutable_recommendation()->set_namespace_(report.ns);
      event.mutable_recommendation()->set_name(report.name);
    } else {
      event.set_type(pb::WatchEvent::TYPE_UPDATED);
      Write(report, pb::VIEW_UNSPECIFIED, nullptr, *event.mutable_recommendation());
    }
    return event;
  }

  const ServerSetup& setup_;
  Api& api_;
};

std::shared_ptr<grpc::ServerCredentials> Credentials(const ServerSetup& setup) {
  const auto& [cert, key, client_ca] = setup.tls;
  if (cert.empty()) return grpc::InsecureServerCredentials();
  grpc::experimental::TlsServerCredentialsOptions options(
      std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(key, cert, client_ca,
                                                                           kReloadSeconds));
  options.watch_identity_key_cert_pairs();
  if (!client_ca.empty()) options.watch_root_certs();
  // A caller without a certificate gets past the handshake, to show a token or be told why not.
  options.set_cert_request_type(client_ca.empty() ? GRPC_SSL_DONT_REQUEST_CLIENT_CERTIFICATE
                                                  : GRPC_SSL_REQUEST_CLIENT_CERTIFICATE_AND_VERIFY);
  auto credentials = grpc::experimental::TlsServerCredentials(options);
  credentials->SetAuthMetadataProcessor(std::make_shared<Authenticator>(setup));
  return credentials;
}

class GrpcServer : public Server {
 public:
  explicit GrpcServer(ServerSetup setup) : setup_(std::move(setup)), service_(setup_) {}

  ~GrpcServer() override {
    if (server_) server_->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(1));
  }

  bool Start() {
    grpc::EnableDefaultHealthCheckService(true);
    grpc::reflection::InitProtoReflectionServerBuilderPlugin();
    grpc::ServerBuilder builder;
    builder.SetResourceQuota(grpc::ResourceQuota("snug").SetMaxThreads(kMaxThreads));
    builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
    // Otherwise a second process could share the port unnoticed.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    // Pings find the peers that have vanished, whose streams would hold threads for ever.
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
    builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 10'000);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, 600'000);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, kMaxThreads);
    builder.AddListeningPort(setup_.address, Credentials(setup_), &port_);
    server_ = builder.RegisterService(&service_).BuildAndStart();
    if (!server_) return false;
    SetServing(false);
    return true;
  }

  int port() const override { return port_; }

  void SetServing(bool serving) override {
    for (const char* service : {"", pb::Recommender::service_full_name()}) {
      server_->GetHealthCheckService()->SetServingStatus(service, serving);
    }
  }

 private:
  const ServerSetup setup_;
  Service service_;
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Server>> GrpcModule::Serve(ServerSetup setup) {
  const std::string address = setup.address;
  auto server = std::make_unique<GrpcServer>(std::move(setup));
  if (server->Start()) return server;
  return absl::UnavailableError(
      absl::StrCat("cannot listen on --grpc-address=", address, "; choose another"));
}

}  // namespace vpa::api

vpa::api::Module* SnugGrpcModule(const char* version) {
  // gRPC shares our logging, and at our default verbosity it would tell of every connection.
  for (const char* sources : {"*src/core/*", "*src/cpp/*"}) absl::SetVLogLevel(sources, 0);
  static vpa::api::GrpcModule module;
  return std::string_view(version) == vpa::kVersion ? &module : nullptr;
}
