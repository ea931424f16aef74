#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <absl/container/btree_set.h>

#include "codec/json.h"
#include "kube/api.h"

namespace kerf {

// Follows one collection of an API server: lists it page by page, then watches from there. It
// resumes a watch that the server ends, and lists again after one that fails, so that it knows when
// it has caught up. It never gives up, but pauses longer after each failure.
class Reflector {
 public:
  struct Options {
    std::string path;            // Such as "/api/v1/pods".
    std::string field_selector;  // An object that stops matching counts as removed.
    bool by_uid = false;         // Otherwise a key is the name, after "namespace/" if there is one.
    std::function<void(const Json& object)> on_change;
    std::function<void(const std::string& key)> on_remove;
    bool may_be_undefined = false;  // It then counts as empty, and is looked for now and again.
    std::function<void()> on_forbidden;  // With this, so does one that may not be listed.
  };

  Reflector(Api& api, Options options) : api_(&api), options_(std::move(options)) {}
  Reflector(const Reflector&) = delete;
  Reflector& operator=(const Reflector&) = delete;
  ~Reflector();

  // Starts the next request if one is due.
  void pump();

  // Makes it current as of some moment after this call, which a watch alone cannot promise.
  void list_again();

  // Whether the callbacks have been told of everything up to some moment, and no request has
  // failed since.
  bool is_current() const { return listed_; }
  bool has_failed() const { return failures_ > 0; }
  const std::string& problem() const { return problem_; }  // Of the last failure.

 private:
  void list_page();
  void on_page(const HttpResponse& response);
  void finish_list();
  void watch();
  void on_watch_line(std::string_view line);
  void on_watch_end(const HttpResponse& response);
  void start_over();
  void pause(std::string_view problem, Millis at_least = Millis());
  std::string key_of(const Json& object) const;
  std::string query() const;

  Api* api_;
  Options options_;
  JsonDocument document_;
  std::optional<HttpClient::Ticket> request_;
  Millis not_before_;
  int failures_ = 0;
  std::string problem_;

  bool listed_ = false;
  bool is_undefined_ = false;
  std::string next_page_;
  std::string resource_version_;
  absl::btree_set<std::string> known_;
  absl::btree_set<std::string> unconfirmed_;  // Known, but not yet in the list under way.
};

}  // namespace kerf
