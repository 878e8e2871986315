// An HTTP/1.1 server on loopback that can also misbehave, with a thread for each connection.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

struct ssl_st;
struct ssl_ctx_st;

namespace vpa::net {

// A self-signed certificate, which is its own CA.
struct Identity {
  // `names` is a subjectAltName, as OpenSSL spells it.
  static Identity Make(const std::string& common_name, const std::string& names = "IP:127.0.0.1");

  std::string certificate;
  std::string key;
};

struct SeenRequest {
  std::string Header(const std::string& lowercase_name) const;

  int index = 0;       // counts the server's requests
  int connection = 0;  // counts its connections
  std::string method;
  std::string target;
  std::map<std::string, std::string> headers;
  std::string body;
  std::string client_name;  // of the client's certificate
};

// `headers` are whole lines, each ending in CRLF.
class Responder {
 public:
  Responder(int socket, ssl_st* tls) : socket_(socket), tls_(tls) {}

  void Reply(int status, std::string_view body, std::string_view headers = "");
  // A chunked reply. Chunk is false once the client has gone.
  void Begin(int status = 200, std::string_view headers = "");
  bool Chunk(std::string_view data);
  void End() { Write("0\r\n\r\n"); }
  // Closes the connection, whatever has been sent.
  void Cut();
  // Sends nothing more until the client or the server goes.
  void Hang();

  bool Write(std::string_view bytes);
  // Appends what has arrived. False at the end.
  bool Read(std::string& buffer);

 private:
  int socket_;
  ssl_st* tls_;
};

class FakeServer {
 public:
  using Handler = std::function<void(const SeenRequest&, Responder&)>;

  // With an identity it speaks TLS, and accepts any client certificate.
  explicit FakeServer(Handler handler, const std::optional<Identity>& identity = std::nullopt);
  ~FakeServer();

  int port() const { return port_; }
  std::string url() const;
  std::vector<SeenRequest> requests() const;

 private:
  void Accept();
  void Serve(int socket, int connection);

  const Handler handler_;
  std::shared_ptr<ssl_ctx_st> tls_;
  int listener_ = -1;
  int port_ = 0;
  mutable std::mutex mutex_;
  std::vector<SeenRequest> requests_;
  std::thread acceptor_;
  // These belong to the acceptor while it runs.
  std::vector<int> sockets_;
  std::vector<std::thread> threads_;
};

// A handler that gives every request the same reply.
FakeServer::Handler Always(int status, std::string body, std::string headers = "");
// Gives request n to handler n, and those past the end to the last.
FakeServer::Handler InTurn(std::vector<FakeServer::Handler> handlers);

}  // namespace vpa::net
