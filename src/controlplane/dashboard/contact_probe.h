#pragma once

#include <optional>

#include "k8s/client/api.h"

namespace kerf {

// Asks the API server for its version once a second. A quiet watch cannot tell a cluster in which
// nothing changes from a server that has gone silent.
class ContactProbe {
 public:
  // The server must just have answered some other request.
  explicit ContactProbe(Api& api) : api_(&api), sent_at_(api.now()), answered_at_(sent_at_) {}
  ContactProbe(const ContactProbe&) = delete;
  ContactProbe& operator=(const ContactProbe&) = delete;
  ~ContactProbe();

  // Sends the next request if one is due.
  void pump();
  // When the last request that got an answer was sent.
  Millis answered_at() const { return answered_at_; }

 private:
  Api* api_;
  std::optional<HttpClient::CallId> request_;
  Millis sent_at_;
  Millis answered_at_;
};

}  // namespace kerf
