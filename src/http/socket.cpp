#include "socket.hpp"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <system_error>

namespace writgate::http {
namespace {

[[noreturn]] void fail_with(int number) {
  throw NetworkError(std::generic_category().message(number));
}

std::string tls_cause() {
  const char* cause = ERR_reason_error_string(ERR_get_error());
  ERR_clear_error();
  return cause != nullptr ? cause : "the connection broke";
}

using Addresses = std::unique_ptr<addrinfo, decltype(&::freeaddrinfo)>;

Addresses look_up(const Address& address) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  const int status = ::getaddrinfo(address.bare_host().c_str(),
                                   std::to_string(address.port).c_str(), &hints, &found);
  if (status != 0) throw NetworkError(::gai_strerror(status));
  return {found, ::freeaddrinfo};
}

Descriptor socket_for(const addrinfo& address) {
  return Descriptor(::socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

// Gives 0, or an errno.
int try_connect(const Descriptor& socket, const addrinfo& address, Deadline deadline) {
  if (socket.get() < 0) return errno;
  if (::connect(socket.get(), address.ai_addr, address.ai_addrlen) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
  if (!socket.wait_for(POLLOUT, deadline)) return ETIMEDOUT;
  int problem = 0;
  socklen_t size = sizeof problem;
  return ::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &problem, &size) == 0 ? problem : errno;
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) ::close(number_);
}

bool Descriptor::wait_for(short event, Deadline deadline) const {
  while (true) {
    const auto left = std::chrono::ceil<std::chrono::milliseconds>(deadline - Clock::now()).count();
    if (left <= 0) return false;
    pollfd waiting{number_, event, 0};
    if (::poll(&waiting, 1, static_cast<int>(std::min<long>(left, 60'000))) == 1) return true;
  }
}

Trust::Trust(const std::string& file) : context_(SSL_CTX_new(TLS_client_method()), SSL_CTX_free) {
  // OpenSSL writes without MSG_NOSIGNAL.
  std::signal(SIGPIPE, SIG_IGN);
  if (!context_ || SSL_CTX_set_min_proto_version(get(), TLS1_2_VERSION) != 1 ||
      (file.empty() ? SSL_CTX_set_default_verify_paths(get())
                    : SSL_CTX_load_verify_file(get(), file.c_str())) != 1) {
    ERR_clear_error();
    throw NetworkError(fmt::format("cannot read certificates from {}",
                                   file.empty() ? "the system's store" : file));
  }
  SSL_CTX_set_verify(get(), SSL_VERIFY_PEER, nullptr);
}

Socket::Socket(Descriptor descriptor) : descriptor_(std::move(descriptor)) {
  const int yes = 1;
  ::setsockopt(descriptor_.get(), IPPROTO_TCP, TCP_NODELAY, &yes, sizeof yes);
}

Socket Socket::connect(const Address& address, Deadline deadline) {
  const Addresses found = look_up(address);
  int problem = EADDRNOTAVAIL;
  for (const addrinfo* one = found.get(); one != nullptr; one = one->ai_next) {
    // An address that stays silent leaves time for the others.
    const Deadline share =
        one->ai_next == nullptr ? deadline : deadline - (deadline - Clock::now()) * 2 / 3;
    Descriptor socket = socket_for(*one);
    problem = try_connect(socket, *one, share);
    if (problem == 0) return Socket(std::move(socket));
  }
  fail_with(problem);
}

template <typename Step>
bool Socket::drive_tls(Step step, Deadline deadline) {
  while (true) {
    ERR_clear_error();
    const int result = step();
    if (result == 1) return true;
    const int cause = SSL_get_error(tls_.get(), result);
    if (cause == SSL_ERROR_ZERO_RETURN) return false;
    if (cause != SSL_ERROR_WANT_READ && cause != SSL_ERROR_WANT_WRITE) {
      const long verdict = SSL_get_verify_result(tls_.get());
      const std::string problem = tls_cause();
      throw NetworkError("TLS: " +
                         (verdict != X509_V_OK ? X509_verify_cert_error_string(verdict) : problem));
    }
    wait_for(cause == SSL_ERROR_WANT_READ ? POLLIN : POLLOUT, deadline);
  }
}

void Socket::start_tls(const Trust& trust, const Address& address, Deadline deadline) {
  tls_.reset(SSL_new(trust.get()), SSL_free);
  SSL* tls = tls_.get();
  if (tls == nullptr || SSL_set_fd(tls, descriptor()) != 1) throw NetworkError(tls_cause());
  const std::string host = address.bare_host();
  const bool is_number = X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host.c_str()) == 1;
  if (!is_number && (X509_VERIFY_PARAM_set1_host(SSL_get0_param(tls), host.c_str(), 0) != 1 ||
                     SSL_set_tlsext_host_name(tls, host.c_str()) != 1)) {
    throw NetworkError(tls_cause());
  }
  if (!drive_tls([&] { return SSL_connect(tls); }, deadline)) fail_with(ECONNRESET);
}

bool Socket::receive(std::string& input, Deadline deadline) {
  std::array<char, 16384> block;
  std::size_t size = 0;
  if (tls_) {
    if (Clock::now() >= deadline) fail_with(ETIMEDOUT);
    drive_tls([&] { return SSL_read_ex(tls_.get(), block.data(), block.size(), &size); }, deadline);
  } else {
    ssize_t count = 0;
    do {
      wait_for(POLLIN, deadline);
      count = ::recv(descriptor(), block.data(), block.size(), 0);
    } while (count < 0 && (errno == EAGAIN || errno == EINTR));
    if (count < 0) fail_with(errno);
    size = count;
  }
  input.append(block.data(), size);
  return size > 0;
}

void Socket::send(std::string_view bytes, Deadline deadline) {
  if (tls_) {
    std::size_t size = 0;
    const auto write = [&] { return SSL_write_ex(tls_.get(), bytes.data(), bytes.size(), &size); };
    if (!drive_tls(write, deadline)) fail_with(EPIPE);
    return;
  }
  while (true) {
    const ssize_t count = ::send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
    if (count < 0 && errno != EAGAIN && errno != EINTR) fail_with(errno);
    if (count > 0) bytes.remove_prefix(count);
    if (bytes.empty()) return;
    wait_for(POLLOUT, deadline);
  }
}

bool Socket::is_quiet() const {
  pollfd waiting{descriptor(), POLLIN, 0};
  return ::poll(&waiting, 1, 0) == 0 && !(tls_ && SSL_has_pending(tls_.get()) == 1);
}

void Socket::wait_for(short event, Deadline deadline) const {
  if (!descriptor_.wait_for(event, deadline)) fail_with(ETIMEDOUT);
}

Descriptor listen_on(const Address& address) {
  const Addresses found = look_up(address);
  Descriptor socket = socket_for(*found);
  const int yes = 1;
  if (socket.get() < 0 ||
      ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes) != 0 ||
      ::bind(socket.get(), found->ai_addr, found->ai_addrlen) != 0 ||
      ::listen(socket.get(), SOMAXCONN) != 0) {
    fail_with(errno);
  }
  return socket;
}

std::uint16_t port_of(const Descriptor& listener) {
  sockaddr_in6 bound{};  // both families keep the port in the same place
  socklen_t size = sizeof bound;
  if (::getsockname(listener.get(), reinterpret_cast<sockaddr*>(&bound), &size) != 0) {
    fail_with(errno);
  }
  return ntohs(bound.sin6_port);
}

}  // namespace writgate::http
