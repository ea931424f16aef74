#pragma once

#include <string>
#include <utility>
#include <vector>

#include "k8s/client/api.h"

namespace kerf::test {

// An Api for a test that plays the API server and the clock by hand. It records each request and
// answers none by itself.
class ManualApi final : public Api {
 public:
  Millis time;
  std::vector<std::string> bodies;  // The body of each request so far.

  void answer_last(const HttpResponse& response) { std::exchange(on_done_, {})(response); }

  HttpClient::CallId send(HttpRequest request, HttpClient::Callback on_done) override {
    bodies.push_back(std::move(request.body));
    on_done_ = std::move(on_done);
    return bodies.size();
  }
  void cancel(HttpClient::CallId /*call_id*/) override {}
  Millis now() const override { return time; }

 private:
  HttpClient::Callback on_done_;
};

}  // namespace kerf::test
