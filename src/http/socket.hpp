#pragma once

#include <memory>
#include <stdexcept>
#include <utility>

#include "url.hpp"

struct ssl_st;
struct ssl_ctx_st;

namespace writgate::http {

// A connection failed, or its time ran out. The message holds nothing that was sent or received.
class NetworkError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Owns a file descriptor.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();

  [[nodiscard]] int get() const { return number_; }
  // Waits for one of poll()'s events, and says whether it came in time.
  [[nodiscard]] bool wait_for(short event, Deadline deadline) const;

 private:
  int number_;
};

// Whom a TLS client believes: the system's authorities, or only those in a PEM file.
class Trust {
 public:
  explicit Trust(const std::string& file);
  [[nodiscard]] ssl_ctx_st* get() const { return context_.get(); }

 private:
  std::shared_ptr<ssl_ctx_st> context_;
};

// A TCP connection. Each call has a deadline, and throws NetworkError.
class Socket {
 public:
  explicit Socket(Descriptor descriptor);
  static Socket connect(const Address& address, Deadline deadline);
  // Checks the server's certificate, and that it is for the address's host.
  void start_tls(const Trust& trust, const Address& address, Deadline deadline);

  // Appends what arrives next. False when the peer has closed.
  bool receive(std::string& input, Deadline deadline);
  void send(std::string_view bytes, Deadline deadline);

  // Whether the peer has neither sent more nor closed.
  [[nodiscard]] bool is_quiet() const;
  [[nodiscard]] int descriptor() const { return descriptor_.get(); }

 private:
  void wait_for(short event, Deadline deadline) const;
  // Repeats an OpenSSL call until it is done. False when the peer has closed.
  template <typename Step>
  bool drive_tls(Step step, Deadline deadline);

  Descriptor descriptor_;
  std::shared_ptr<ssl_st> tls_;
};

// A socket that listens. Throws NetworkError.
Descriptor listen_on(const Address& address);
std::uint16_t port_of(const Descriptor& listener);

}  // namespace writgate::http
