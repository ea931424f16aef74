#pragma once

#include <map>
#include <optional>
#include <vector>

#include "base/units.h"

namespace kerf {

// Decides when an HttpClient must ping the server, and when its connections count as dead. TCP
// keepalive cannot detect this, because a proxy answers keepalives even when it forwards nothing.
//
// When requests have waited on a connection for kPingAfter without receiving a byte, the client
// sends a ping. If nothing arrives on the ping's connection for kPingTimeout, all connections count
// as dead. If the ping is answered on another connection, the silent connection is untestable: it
// uses HTTP/1.1, or the server is draining it.
class SilenceDetector {
 public:
  static constexpr Millis kPingAfter{10'000};
  static constexpr Millis kPingTimeout{10'000};

  // For each connection, by local port, whether anything has arrived since the last judge().
  using Traffic = std::map<int, bool>;

  struct Verdict {
    bool send_ping = false;
    bool is_dead = false;
    std::vector<int> untestable;  // The local ports of silent connections that cannot be pinged.
  };

  // Call this after each poll. `traffic` lists every connection on which a request is waiting or
  // has just ended. `ping_port` is the local port of the ping's connection, or 0.
  Verdict judge(Millis now, const Traffic& traffic, int ping_port);

  // Makes the next judge() call for a ping. Call this when a request times out without a byte.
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
