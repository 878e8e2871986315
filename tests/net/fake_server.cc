#include "tests/net/fake_server.h"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <utility>

#include "absl/log/check.h"
#include "absl/strings/ascii.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace vpa::net {
namespace {

template <typename T, typename Free>
std::shared_ptr<T> Own(T* pointer, Free free) {
  CHECK(pointer != nullptr);
  return {pointer, free};
}

std::string Written(const std::function<void(BIO*)>& write) {
  const auto memory = Own(BIO_new(BIO_s_mem()), BIO_free);
  write(memory.get());
  char* data = nullptr;
  const size_t size = BIO_get_mem_data(memory.get(), &data);
  return {data, size};
}

std::shared_ptr<SSL_CTX> MakeContext(const Identity& identity) {
  const std::string pem = identity.certificate + identity.key;
  const auto input = Own(BIO_new_mem_buf(pem.c_str(), -1), BIO_free);
  const auto certificate =
      Own(PEM_read_bio_X509(input.get(), nullptr, nullptr, nullptr), X509_free);
  const auto key =
      Own(PEM_read_bio_PrivateKey(input.get(), nullptr, nullptr, nullptr), EVP_PKEY_free);
  auto context = Own(SSL_CTX_new(TLS_server_method()), SSL_CTX_free);
  SSL_CTX_use_certificate(context.get(), certificate.get());
  SSL_CTX_use_PrivateKey(context.get(), key.get());
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, [](int, X509_STORE_CTX*) { return 1; });
  return context;
}

std::string PeerName(SSL* tls) {
  X509* certificate = tls == nullptr ? nullptr : SSL_get0_peer_certificate(tls);
  if (certificate == nullptr) return "";
  return Written([&](BIO* out) {
    X509_NAME_print_ex(out, X509_get_subject_name(certificate), 0,
                       XN_FLAG_FN_NONE | XN_FLAG_SEP_COMMA_PLUS);
  });
}

std::optional<SeenRequest> ReadRequest(Responder& peer) {
  std::string buffer;
  while (buffer.find("\r\n\r\n") == std::string::npos) {
    if (!peer.Read(buffer)) return std::nullopt;
  }
  const size_t end = buffer.find("\r\n\r\n");
  const std::vector<std::string> lines = absl::StrSplit(buffer.substr(0, end), "\r\n");
  const std::vector<std::string> words = absl::StrSplit(lines[0], ' ');
  SeenRequest request = {
      .method = words.at(0), .target = words.at(1), .body = buffer.substr(end + 4)};
  for (size_t i = 1; i < lines.size(); ++i) {
    const std::pair<std::string, std::string> header =
        absl::StrSplit(lines[i], absl::MaxSplits(": ", 1));
    request.headers[absl::AsciiStrToLower(header.first)] = header.second;
  }
  size_t length = 0;
  if (!absl::SimpleAtoi(request.Header("content-length"), &length)) return request;
  while (request.body.size() < length) {
    if (!peer.Read(request.body)) return std::nullopt;
  }
  return request;
}

}  // namespace

Identity Identity::Make(const std::string& common_name, const std::string& names) {
  const auto key = Own(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const auto owned = Own(X509_new(), X509_free);
  X509* certificate = owned.get();
  X509_set_version(certificate, X509_VERSION_3);
  X509_gmtime_adj(X509_getm_notBefore(certificate), -3600);
  X509_gmtime_adj(X509_getm_notAfter(certificate), 24L * 3600);
  X509_set_pubkey(certificate, key.get());
  X509_NAME* subject = X509_get_subject_name(certificate);
  X509_NAME_add_entry_by_txt(subject, "CN", MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(common_name.c_str()), -1, -1,
                             0);
  X509_set_issuer_name(certificate, subject);
  const auto extension =
      Own(X509V3_EXT_conf_nid(nullptr, nullptr, NID_subject_alt_name, names.c_str()),
          X509_EXTENSION_free);
  X509_add_ext(certificate, extension.get(), -1);
  X509_sign(certificate, key.get(), EVP_sha256());
  return {.certificate = Written([&](BIO* out) { PEM_write_bio_X509(out, certificate); }),
          .key = Written([&](BIO* out) {
            PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
          })};
}

std::string SeenRequest::Header(const std::string& lowercase_name) const {
  const auto found = headers.find(lowercase_name);
  return found == headers.end() ? "" : found->second;
}

void Responder::Reply(int status, std::string_view body, std::string_view headers) {
  Write(absl::StrCat("HTTP/1.1 ", status, " X\r\n", headers, "Content-Length: ", body.size(),
                     "\r\n\r\n", body));
}

void Responder::Begin(int status, std::string_view headers) {
  Write(absl::StrCat("HTTP/1.1 ", status, " X\r\n", headers, "Transfer-Encoding: chunked\r\n\r\n"));
}

bool Responder::Chunk(std::string_view data) {
  return data.empty() || Write(absl::StrCat(absl::Hex(data.size()), "\r\n", data, "\r\n"));
}

void Responder::Cut() { shutdown(socket_, SHUT_RDWR); }

void Responder::Hang() {
  for (std::string ignored; Read(ignored);) ignored.clear();
}

bool Responder::Write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = tls_ ? SSL_write(tls_, bytes.data(), static_cast<int>(bytes.size()))
                               : write(socket_, bytes.data(), bytes.size());
    if (count <= 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

bool Responder::Read(std::string& buffer) {
  std::array<char, 4096> block;
  const ssize_t count =
      tls_ ? SSL_read(tls_, block.data(), block.size()) : read(socket_, block.data(), block.size());
  if (count > 0) buffer.append(block.data(), count);
  return count > 0;
}

FakeServer::FakeServer(Handler handler, const std::optional<Identity>& identity)
    : handler_(std::move(handler)),
      tls_(identity ? MakeContext(*identity) : nullptr),
      listener_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  PCHECK(listener_ >= 0);
  std::signal(SIGPIPE, SIG_IGN);
  sockaddr_in address = {.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  PCHECK(bind(listener_, reinterpret_cast<sockaddr*>(&address), size) == 0);
  PCHECK(listen(listener_, SOMAXCONN) == 0);
  PCHECK(getsockname(listener_, reinterpret_cast<sockaddr*>(&address), &size) == 0);
  port_ = ntohs(address.sin_port);
  acceptor_ = std::thread(&FakeServer::Accept, this);
}

FakeServer::~FakeServer() {
  shutdown(listener_, SHUT_RDWR);
  acceptor_.join();
  for (const int socket : sockets_) shutdown(socket, SHUT_RDWR);
  for (std::thread& thread : threads_) thread.join();
  for (const int socket : sockets_) close(socket);
  close(listener_);
}

std::string FakeServer::url() const {
  return absl::StrCat(tls_ ? "https" : "http", "://127.0.0.1:", port_);
}

std::vector<SeenRequest> FakeServer::requests() const {
  const std::lock_guard lock(mutex_);
  return requests_;
}

void FakeServer::Accept() {
  for (int socket = 0; (socket = accept4(listener_, nullptr, nullptr, SOCK_CLOEXEC)) >= 0;) {
    const int on = 1;
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
    threads_.emplace_back(&FakeServer::Serve, this, socket, static_cast<int>(sockets_.size()));
    sockets_.push_back(socket);
  }
}

void FakeServer::Serve(int socket, int connection) {
  const std::shared_ptr<SSL> tls = tls_ ? Own(SSL_new(tls_.get()), SSL_free) : nullptr;
  Responder peer(socket, tls.get());
  if (tls && (SSL_set_fd(tls.get(), socket) != 1 || SSL_accept(tls.get()) != 1)) return peer.Cut();
  while (std::optional<SeenRequest> request = ReadRequest(peer)) {
    request->connection = connection;
    request->client_name = PeerName(tls.get());
    {
      const std::lock_guard lock(mutex_);
      request->index = static_cast<int>(requests_.size());
      requests_.push_back(*request);
    }
    handler_(*request, peer);
  }
  peer.Cut();
}

FakeServer::Handler Always(int status, std::string body, std::string headers) {
  return [status, body = std::move(body), headers = std::move(headers)](
             const SeenRequest&, Responder& peer) { peer.Reply(status, body, headers); };
}

FakeServer::Handler InTurn(std::vector<FakeServer::Handler> handlers) {
  return [handlers = std::move(handlers)](const SeenRequest& request, Responder& peer) {
    handlers[std::min<size_t>(request.index, handlers.size() - 1)](request, peer);
  };
}

}  // namespace vpa::net
