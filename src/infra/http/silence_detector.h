#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/units.h"

namespace kerf {

// Decides when a client's connections are to be tested, and when they count as dead. TCP keepalive
// cannot tell, because a proxy answers it even when it forwards nothing.
//
// When requests have waited on a connection for kPingAfter without a byte, the client sends a ping.
// If nothing arrives on the ping's connection for kPingTimeout, all connections count as dead. If
// it is answered, but not on the quiet connection, then that one cannot be tested: it is an
// HTTP/1.1 connection, or one that the server is draining.
class SilenceDetector {
 public:
  static constexpr Millis kPingAfter{10'000};
  static constexpr Millis kPingTimeout{10'000};

  // Whether anything has arrived on a connection since the last call, by its local port.
  using Traffic = std::map<int, bool>;

  struct Verdict {
    bool send_ping = false;
    bool is_dead = false;
    std::vector<int> untestable;  // Local ports.
  };

  // `traffic` has each connection on which a request is waiting, or has just ended.
  // `ping_port` is that of the ping's connection, or 0.
  Verdict judge(Millis now, const Traffic& traffic, int ping_port);

  // A request has timed out without a byte, which is reason for a ping at once.
  void suspect() { is_suspect_ = true; }
  void note_ping_ended() { ping_sent_at_.reset(); }

 private:
  struct Connection {
    Millis quiet_since;
    std::optional<Millis> pinged_at;
  };

  std::map<int, Connection> connections_;
  std::optional<Millis> ping_sent_at_;
  bool is_suspect_ = false;
};

}  // namespace kerf
