#include "controlplane/dashboard/contact_probe.h"

namespace kerf {

ContactProbe::~ContactProbe() {
  if (request_) api_->cancel(*request_);
}

void ContactProbe::pump() {
  if (request_ || api_->now() < sent_at_ + Millis(1000)) return;
  sent_at_ = api_->now();
  request_ = api_->send({.path = "/version", .timeout = Millis(10'000)},
                        [this](const HttpResponse& response) {
                          request_.reset();
                          // A proxy answers with 502, 503 or 504 for a server that it cannot reach.
                          if (response.status > 0 && response.status < 500) answered_at_ = sent_at_;
                        });
}

}  // namespace kerf
