#include "net/reply_parser.h"

#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"

namespace vpa::net {

namespace http = boost::beast::http;

struct ReplyParser::State {
  static constexpr uint32_t kMaxHeadBytes = 64 << 10;

  void Restart() {
    parser.emplace();
    parser->eager(true);
    parser->header_limit(kMaxHeadBytes);
    parser->body_limit(max_body_bytes);
  }

  absl::Status Outcome(const boost::system::error_code& error) const {
    if (!error) return absl::OkStatus();
    return {parser->is_header_done() || error == http::error::body_limit
                ? absl::StatusCode::kDataLoss
                : absl::StatusCode::kUnavailable,
            absl::StrCat("the reply is malformed, too large or cut short: ", error.message())};
  }

  size_t max_body_bytes = 0;
  std::optional<http::response_parser<http::string_body>> parser;
  std::string unparsed;
};

ReplyParser::ReplyParser(size_t max_body_bytes) : state_(std::make_unique<State>(max_body_bytes)) {
  state_->Restart();
}

ReplyParser::~ReplyParser() = default;

absl::Status ReplyParser::Add(std::string_view bytes) {
  std::string& unparsed = state_->unparsed;
  unparsed.append(bytes);
  boost::system::error_code error;
  while (!error && !unparsed.empty() && !done()) {
    unparsed.erase(0, state_->parser->put(boost::asio::buffer(unparsed), error));
    if (done() && status() < 200) state_->Restart();
  }
  // Beast sets no limit to a chunk's own header.
  const bool waits = error == http::error::need_more && unparsed.size() <= State::kMaxHeadBytes;
  return waits ? absl::OkStatus() : state_->Outcome(error);
}

absl::Status ReplyParser::End() {
  if (!state_->parser->got_some()) return absl::UnavailableError("the connection broke");
  boost::system::error_code error;
  state_->parser->put_eof(error);
  return state_->Outcome(error);
}

bool ReplyParser::done() const { return state_->parser->is_done(); }

int ReplyParser::status() const { return static_cast<int>(state_->parser->get().result_int()); }

std::string_view ReplyParser::Find(std::string_view header) const {
  return state_->parser->get()[header];
}

std::string_view ReplyParser::body() const { return state_->parser->get().body(); }

bool ReplyParser::keeps_alive() const {
  return state_->parser->keep_alive() && state_->unparsed.empty();
}

}  // namespace vpa::net
