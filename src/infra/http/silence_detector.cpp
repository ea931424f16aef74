#include "infra/http/silence_detector.h"

#include <utility>

namespace kerf {

SilenceDetector::Verdict SilenceDetector::judge(Millis now, const Traffic& traffic, int ping_port) {
  std::erase_if(connections_, [&](const auto& entry) { return !traffic.contains(entry.first); });
  // On a slow link, the answer to the ping may be queued behind other responses.
  if (ping_sent_at_ && traffic.contains(ping_port) && traffic.at(ping_port)) ping_sent_at_ = now;
  if (ping_sent_at_ && now >= *ping_sent_at_ + kPingTimeout) return {.is_dead = true};

  Verdict verdict;
  bool wants_ping = std::exchange(is_suspect_, false);
  for (const auto& [port, has_activity] : traffic) {
    Connection& connection = connections_.try_emplace(port, Connection{now}).first->second;
    if (has_activity) {
      connection = {now};
    } else if (!connection.pinged_at && now >= connection.quiet_since + kPingAfter) {
      connection.pinged_at = now;
      wants_ping = true;
    } else if (connection.pinged_at && now >= *connection.pinged_at + kPingTimeout) {
      verdict.untestable.push_back(port);
      connection = {now};
    }
  }
  verdict.send_ping = wants_ping && !ping_sent_at_;
  if (verdict.send_ping) ping_sent_at_ = now;
  return verdict;
}

}  // namespace kerf
