#include "infra/http/http_server.h"

#include <mutex>
#include <optional>
#include <thread>
#include <utility>

#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ip/v6_only.hpp>
#include <boost/asio/ssl.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>

#include "base/text.h"
#include "infra/http/http_client.h"

namespace kerf {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using asio::ip::tcp;
using ErrorCode = boost::system::error_code;

constexpr std::size_t kMaxConnections = 256;
// The most that is read ahead of the parser, which bounds the size of a chunk's header.
constexpr std::size_t kMaxBufferBytes = 64 << 10;
constexpr std::string_view kContinue = "HTTP/1.1 100 Continue\r\n\r\n";
constexpr std::chrono::seconds kRequestTimeout{10};
// Longer than the API server keeps an idle connection, so that this side never closes a connection
// just as the API server sends a request on it.
constexpr std::chrono::seconds kIdleTimeout{100};

using TlsStream = asio::ssl::stream<tcp::socket>;

struct Service {
  HttpServer::Handler handler;
  std::size_t max_body_bytes = 0;
};

// Returns the reply to a request that could not be read, or nothing if the client has gone.
std::optional<TextReply> refusal_for(ErrorCode error, const Service& service) {
  if (error == http::error::body_limit) {
    return TextReply{413, fmt::format("the body is over the limit of {}\n",
                                      count_of(service.max_body_bytes, "byte"))};
  }
  if (error == http::error::header_limit) return TextReply{431, "the headers are over 8 KiB\n"};
  const bool is_malformed = error.category() == make_error_code(http::error::bad_method).category();
  if (!is_malformed || error == http::error::end_of_stream ||
      error == http::error::partial_message) {
    return std::nullopt;
  }
  return TextReply{400, fmt::format("not HTTP/1.1: {}\n", error.message())};
}

// One client connection. Its pending asynchronous operations keep it alive.
template <typename Stream>
class Connection : public std::enable_shared_from_this<Connection<Stream>> {
 public:
  template <typename... Tls>
  Connection(std::shared_ptr<const Service> service, tcp::socket socket, Tls&... context)
      : stream_(std::move(socket), context...),
        deadline_(stream_.get_executor()),
        service_(std::move(service)) {}

  void start() {
    if constexpr (std::is_same_v<Stream, TlsStream>) {
      set_deadline(kRequestTimeout);
      stream_.async_handshake(TlsStream::server,
                              [self = this->shared_from_this()](ErrorCode error) {
                                if (!error) self->read(kRequestTimeout);
                              });
    } else {
      read(kRequestTimeout);
    }
  }

 private:
  void set_deadline(std::chrono::seconds time) {
    deadline_.expires_after(time);
    deadline_.async_wait([weak = this->weak_from_this()](ErrorCode cancelled) {
      if (const auto self = weak.lock(); self && !cancelled) self->stream_.lowest_layer().close();
    });
  }

  // Returns the completion handler of a read or a write, which calls `next` unless that failed.
  auto then(void (Connection::*next)()) {
    return [self = this->shared_from_this(), next](ErrorCode error, std::size_t /*bytes*/) {
      if (!error) {
        ((*self).*next)();
      } else if (auto refusal = refusal_for(error, *self->service_)) {
        self->write(std::move(*refusal), false);
      }
    };
  }

  // The header is read by itself, so that a body that is too large is refused before it is sent.
  void read(std::chrono::seconds time) {
    set_deadline(time);
    parser_.emplace().body_limit(service_->max_body_bytes);
    http::async_read_header(stream_, buffer_, *parser_, then(&Connection::invite_body));
  }

  void invite_body() {
    set_deadline(kRequestTimeout);
    const auto& request = parser_->get();
    if (!parser_->is_done() && request.version() >= 11 &&
        boost::beast::iequals(request[http::field::expect], "100-continue")) {
      asio::async_write(stream_, asio::buffer(kContinue), then(&Connection::read_body));
    } else {
      read_body();
    }
  }

  void read_body() { http::async_read(stream_, buffer_, *parser_, then(&Connection::answer)); }

  void answer() {
    const auto& request = parser_->get();
    const auto view = [](auto text) { return std::string_view(text.data(), text.size()); };
    const std::string_view target = view(request.target());
    const std::size_t mark = std::min(target.find('?'), target.size());
    write(service_->handler({view(request.method_string()), target.substr(0, mark), request.body(),
                             target.substr(std::min(mark + 1, target.size())),
                             view(request[http::field::host]),
                             view(request[http::field::authorization])}),
          request.keep_alive());
  }

  void write(TextReply reply, bool keep_alive) {
    set_deadline(kRequestTimeout);
    response_ = {};
    response_.result(reply.status);
    response_.set(http::field::content_type, std::string(reply.type));
    for (const auto& [name, value] : reply.headers) response_.set(name, value);
    response_.keep_alive(keep_alive);
    response_.body() = std::move(reply.body);
    response_.prepare_payload();
    http::async_write(stream_, response_, then(&Connection::finish_reply));
  }

  void finish_reply() {
    if (response_.keep_alive()) {
      read(kIdleTimeout);
    } else if (!parser_->is_done()) {
      ErrorCode ignored;
      ignored = stream_.lowest_layer().shutdown(tcp::socket::shutdown_send, ignored);
      parser_.reset();
      discard_input();
    }
  }

  // Closing a socket that has unread input resets the connection, and a client that is still
  // sending then loses the reply (RFC 9112, section 9.6). So the rest of a refused request is read
  // and dropped, until the client closes or the reply's deadline passes.
  void discard_input() {
    buffer_.clear();
    stream_.async_read_some(buffer_.prepare(kMaxBufferBytes), then(&Connection::discard_input));
  }

  Stream stream_;
  asio::steady_timer deadline_;
  std::shared_ptr<const Service> service_;
  boost::beast::flat_buffer buffer_{kMaxBufferBytes};
  std::optional<http::request_parser<http::string_body>> parser_;
  http::response<http::string_body> response_;
};

}  // namespace

class HttpServer::Listener {
 public:
  Listener(const Options& options, Handler handler)
      : service_(std::make_shared<Service>(Service{std::move(handler), options.max_body_bytes})),
        uses_tls_(options.tls) {}
  Listener(const Listener&) = delete;
  Listener& operator=(const Listener&) = delete;
  ~Listener() { context_.stop(); }

  // Starts the server's thread. Throws on failure, as Asio does.
  void listen(const std::string& host, const std::string& port) {
    const tcp::endpoint endpoint = resolve(host, port);
    acceptor_.open(endpoint.protocol());
    acceptor_.set_option(tcp::acceptor::reuse_address(true));
    // Makes the unspecified IPv6 address accept IPv4 too, whatever the system's default is.
    if (endpoint.address().is_v6()) acceptor_.set_option(asio::ip::v6_only(false));
    acceptor_.bind(endpoint);
    acceptor_.listen();
    port_ = acceptor_.local_endpoint().port();
    accept();
    thread_ = std::jthread([this] { context_.run(); });
  }

  unsigned port() const { return port_; }

  // Throws if the certificate or the key is invalid.
  void set_certificate(const std::string& chain_pem, const std::string& key_pem) {
    auto tls = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
    SSL_CTX_set_min_proto_version(tls->native_handle(), TLS1_2_VERSION);
    tls->set_password_callback([](auto... /*about*/) { return std::string(); });
    tls->use_private_key(asio::buffer(key_pem), asio::ssl::context::pem);
    tls->use_certificate_chain(asio::buffer(chain_pem));
    if (SSL_CTX_check_private_key(tls->native_handle()) != 1) {
      throw std::runtime_error("the key does not match the certificate");
    }
    const std::scoped_lock lock(mutex_);
    tls_ = std::move(tls);
  }

 private:
  tcp::endpoint resolve(std::string host, const std::string& port) {
    if (host.empty()) host = has_ipv6() ? "::" : "0.0.0.0";
    const auto flags = tcp::resolver::passive | tcp::resolver::numeric_service;
    return tcp::resolver(context_).resolve(host, port, flags).begin()->endpoint();
  }

  bool has_ipv6() {
    tcp::acceptor probe(context_);
    ErrorCode error;
    return !probe.open(tcp::v6(), error) && !probe.bind({tcp::v6(), 0}, error);
  }

  void serve(tcp::socket socket) {
    ErrorCode ignored;
    ignored = socket.set_option(tcp::no_delay(true), ignored);
    const std::scoped_lock lock(mutex_);
    if (!uses_tls_) {
      std::make_shared<Connection<tcp::socket>>(service_, std::move(socket))->start();
    } else if (tls_) {
      // OpenSSL keeps the context for as long as the connection needs it.
      std::make_shared<Connection<TlsStream>>(service_, std::move(socket), *tls_)->start();
    }
  }

  void accept() {
    acceptor_.async_accept([this](ErrorCode error, tcp::socket socket) {
      // Each connection holds a reference to the service, so the use count limits the connections.
      if (!error && std::cmp_less_equal(service_.use_count(), kMaxConnections)) {
        serve(std::move(socket));
      }
      // Pause after an error, or one such as "too many open files" would make this loop spin.
      pause_.expires_after(std::chrono::milliseconds(error ? 100 : 0));
      pause_.async_wait([this](ErrorCode /*error*/) { accept(); });
    });
  }

  std::shared_ptr<const Service> service_;
  bool uses_tls_;
  std::mutex mutex_;
  std::shared_ptr<asio::ssl::context> tls_;
  asio::io_context context_;
  tcp::acceptor acceptor_{context_};
  asio::steady_timer pause_{context_};
  unsigned port_ = 0;
  std::jthread thread_;
};

std::string HttpCall::parameter(std::string_view name) const {
  for (const std::string& pair : split_list(query, '&')) {
    if (pair.starts_with(name) && pair[name.size()] == '=') {
      return url_unescape(pair.substr(name.size() + 1));
    }
  }
  return "";
}

Result<HttpServer> HttpServer::start(const Options& options, Handler handler) {
  const std::string& address = options.address;
  const std::size_t colon = address.rfind(':');
  const auto port = parse_unsigned(address.substr(colon + 1));
  if (colon == std::string::npos || !port || *port > 65535) {
    return bad_input("cannot listen on {}: give HOST:PORT.", in_quotes(address));
  }
  std::string host = address.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);

  auto listener = std::make_unique<Listener>(options, std::move(handler));
  try {
    listener->listen(host, std::to_string(*port));
  } catch (const boost::system::system_error& error) {
    return failed("cannot listen on {}: {}.", in_quotes(address), error.code().message());
  }
  return HttpServer(std::move(listener));
}

HttpServer::HttpServer(std::unique_ptr<Listener> listener) : listener_(std::move(listener)) {}
HttpServer::HttpServer(HttpServer&&) noexcept = default;
HttpServer& HttpServer::operator=(HttpServer&&) noexcept = default;
HttpServer::~HttpServer() = default;

unsigned HttpServer::port() const { return listener_->port(); }

Result<> HttpServer::set_certificate(const std::string& chain_pem, const std::string& key_pem) {
  try {
    listener_->set_certificate(chain_pem, key_pem);
  } catch (const std::runtime_error& error) {
    return bad_input("expected a certificate and its key, both in PEM format: {}", error.what());
  }
  return {};
}

}  // namespace kerf
