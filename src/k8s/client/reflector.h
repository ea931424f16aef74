#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include <absl/container/flat_hash_map.h>

#include "k8s/client/api.h"
#include "k8s/json/json.h"

namespace kerf {

// Lists one collection of an API server page by page, and then watches it, like client-go's
// reflector. It never gives up, but backs off after each failure, and logs each problem only once.
//
// A watch that is cut off, throttled or refused is resumed where it was. The first watch after that
// lasts one second, and its clean end shows that the reflector has caught up. Any other failure of
// a watch, such as "410 Gone", leads to a new list.
class Reflector {
 public:
  struct Options {
    std::string path;            // Such as "/api/v1/pods".
    std::string field_selector;  // An object that stops matching counts as removed.
    // Whether an object's key is its UID. Otherwise it is "namespace/name", or the bare name.
    bool by_uid = false;
    std::function<void(const Json& object)> on_change;
    std::function<void(const std::string& key)> on_remove;
    // If set, a kind that the cluster does not serve counts as empty, and is polled for.
    bool may_be_undefined = false;
    // If set, a kind that may not be listed is treated in that way too, and this is called.
    std::function<void()> on_forbidden;
    // Optional. It gets true after each list, and false each time that the kind is found missing.
    std::function<void(bool is_served)> on_served;
    // If set, `field_selector` applies only to lists. A watch with a selector would not show the
    // change that makes an object stop matching.
    bool watches_all = false;
    Millis poll_interval{3000};  // For a kind that is missing.
  };

  Reflector(Api& api, Options options) : api_(&api), options_(std::move(options)) {}
  Reflector(const Reflector&) = delete;
  Reflector& operator=(const Reflector&) = delete;
  ~Reflector();

  const std::string& path() const { return options_.path; }

  // Starts the next request if one is due.
  void pump();

  // Lists anew, to be current as of some moment after this call. A watch alone cannot promise that.
  void list_again();
  // If the kind is missing, looks for it again within a second.
  void poll_soon();

  // Stops or starts the logging of failures, for a caller that reports them itself.
  void set_quiet(bool is_quiet) { is_quiet_ = is_quiet; }

  // Whether the callbacks have seen every change up to some moment, and no request has failed
  // since.
  bool is_current() const { return listed_ && !is_resuming_; }
  // Whether it has finished a list since it was made, or since list_again().
  bool has_listed() const { return has_listed_; }
  // Returns when the first page of the latest list arrived. All pages show the collection as it was
  // at one moment before that, and the watch delivers every later change.
  Millis listed_at() const { return listed_at_; }
  // Whether it has listed or has failed to, so that a caller need not wait for it any longer.
  bool is_settled() const { return has_listed_ || failing_since_; }
  // Whether any request has ever failed.
  bool has_failed() const { return failures_ > 0; }

  // Returns when a request first failed since the reflector was last current, if one has.
  std::optional<Millis> failing_since() const { return failing_since_; }
  // Returns the cause of the last failure.
  const std::string& problem() const { return problem_; }
  // Whether the reflector is failing, and the last response was "403 Forbidden".
  bool is_forbidden() const { return failing_since_ && last_status_ == 403; }
  // Whether a command should wait for the next try. See is_retryable().
  bool is_worth_waiting_for() const { return retries_ > 0 && retries_ <= kMaxRetries; }

 private:
  void list_page();
  void on_page(const HttpResponse& response);
  void finish_list();
  void watch();
  void on_watch_line(std::string_view line);
  void on_watch_end(const HttpResponse& response);
  void start_over();
  void on_watch_failure(const HttpResponse& response, const std::string& problem);
  // Records a failure and delays the next request. `response` is empty if the body was at fault.
  void back_off(const std::string& problem, const HttpResponse& response = {});
  std::string key_of(const Json& object) const;
  std::string query(bool selects) const;

  Api* api_;
  Options options_;
  JsonDocument document_;
  std::optional<HttpClient::CallId> request_;
  Millis not_before_;
  int failures_ = 0;
  int retries_ = 0;  // How many responses in a row were retryable.
  std::optional<Millis> failing_since_;
  int last_status_ = 0;
  std::string problem_;
  std::string logged_problem_;  // It is cleared once a watch has worked.
  bool is_quiet_ = false;

  bool listed_ = false;  // Whether there is a complete list to watch from.
  bool has_listed_ = false;
  bool is_resuming_ = false;
  bool is_undefined_ = false;
  std::string next_page_;  // The `continue` token of the list in progress.
  std::string resource_version_;
  Millis listed_at_;
  std::uint64_t lists_ = 0;  // How many lists have been started.
  // The key of each object, with the value of `lists_` when the object was last seen.
  absl::flat_hash_map<std::string, std::uint64_t> known_;
};

}  // namespace kerf
