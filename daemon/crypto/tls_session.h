// One end of TLS 1.3 between two workers, with its I/O passed in. Each proves that it has the job's
// secret, by a pre-shared key that is derived from it. There are no certificates.
#pragma once

#include <string>
#include <string_view>

namespace mpid::daemon {

// It throws std::runtime_error if OpenSSL fails. Both calls add to `outgoing` what is to be sent.
class TlsSession {
 public:
  enum class Role { kCaller, kListener };

  virtual ~TlsSession() = default;

  // Adds to `text` what the peer has said. A caller begins by receiving nothing. False if the peer
  // lacks the secret or the bytes have been changed, and then the session is over.
  virtual bool Receive(std::string_view incoming, std::string& text, std::string& outgoing) = 0;
  virtual bool is_established() const = 0;
  // Once it is.
  virtual void Send(std::string_view text, std::string& outgoing) = 0;
};

// The plug-in's entry point. The caller owns the result.
extern "C" [[gnu::visibility("default")]] TlsSession* MpidOpenTls(const std::string* secret,
                                                                  TlsSession::Role role);

}  // namespace mpid::daemon
