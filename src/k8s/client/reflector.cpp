#include "k8s/client/reflector.h"

#include <algorithm>
#include <vector>

#include "base/backoff.h"
#include "base/log.h"
#include "base/text.h"

namespace kerf {
namespace {

constexpr int kPageSize = 500;
constexpr int kWatchSeconds = 300;
constexpr int kCatchUpSeconds = 1;
constexpr int kGone = 410;

// Whether a watch that ended with this status can go on from the last version that it delivered.
bool can_resume_after(int status) {
  return status == 0 || status == 401 || status == 403 || status == 429;
}

}  // namespace

Reflector::~Reflector() {
  if (request_) api_->cancel(*request_);
}

void Reflector::pump() {
  if (request_ || api_->now() < not_before_) return;
  if (listed_ && !is_undefined_) {
    watch();
  } else {
    list_page();
  }
}

void Reflector::list_again() {
  if (request_) api_->cancel(*std::exchange(request_, std::nullopt));
  start_over();
  has_listed_ = false;
  not_before_ = api_->now();
}

void Reflector::poll_soon() {
  if (is_undefined_) not_before_ = std::min(not_before_, api_->now() + Millis(1000));
}

std::string Reflector::query(bool selects) const {
  return fmt::format("{}?fieldSelector={}", options_.path,
                     selects ? url_escape(options_.field_selector) : "");
}

std::string Reflector::key_of(const Json& object) const {
  const Json metadata = object["metadata"];
  if (options_.by_uid) return metadata["uid"].text();
  const std::string name_space = metadata["namespace"].text();
  const std::string name = metadata["name"].text();
  return name_space.empty() ? name : namespaced_name(name_space, name);
}

void Reflector::list_page() {
  if (next_page_.empty()) ++lists_;
  request_ = api_->send({.path = fmt::format("{}&limit={}&continue={}", query(true), kPageSize,
                                             url_escape(next_page_)),
                         .timeout = Millis(70'000)},
                        [this](const HttpResponse& response) { on_page(response); });
}

void Reflector::on_page(const HttpResponse& response) {
  request_.reset();
  const bool is_forbidden = response.status == 403 && options_.on_forbidden;
  if (is_forbidden || (response.status == 404 && options_.may_be_undefined)) {
    if (is_forbidden) {
      options_.on_forbidden();
    } else if (options_.on_served) {
      options_.on_served(false);
    }
    is_undefined_ = true;
    next_page_.clear();
    ++lists_;
    not_before_ = api_->now() + options_.poll_interval;
    finish_list();
    return;
  }
  if (response.status == kGone || (response.ok() && std::exchange(is_undefined_, false))) {
    start_over();
  }
  if (!response.ok()) {
    back_off(describe_failure(response), response);
    return;
  }
  const auto page = document_.parse(response.body);
  if (!page) {
    back_off("the list is not JSON: " + page.error().cause);
    return;
  }
  resource_version_ = (*page)["metadata"]["resourceVersion"].text();
  // Taking some other answer for an empty list would free every GPU.
  if (resource_version_.empty()) {
    back_off("the answer is not a Kubernetes list");
    return;
  }

  retries_ = 0;
  if (next_page_.empty()) listed_at_ = api_->now();
  next_page_ = (*page)["metadata"]["continue"].text();
  for (const Json& object : (*page)["items"].items()) {
    known_[key_of(object)] = lists_;
    options_.on_change(object);
  }
  if (!next_page_.empty()) return;
  finish_list();
  if (options_.on_served) options_.on_served(true);
}

void Reflector::finish_list() {
  std::vector<std::string> unlisted;
  for (const auto& [key, last_seen] : known_) {
    if (last_seen != lists_) unlisted.push_back(key);
  }
  std::ranges::sort(unlisted);  // No decision may depend on the order of a hash table.
  for (const std::string& key : unlisted) {
    known_.erase(key);
    options_.on_remove(key);
  }
  listed_ = has_listed_ = true;
  failing_since_.reset();
}

void Reflector::watch() {
  not_before_ = api_->now() + Millis(1000);  // A server may end every watch at once.
  const int seconds = is_resuming_ ? kCatchUpSeconds : kWatchSeconds;
  request_ =
      api_->send({.path = fmt::format(
                      "{}&watch=1&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
                      query(!options_.watches_all), seconds, url_escape(resource_version_)),
                  .timeout = Millis(1000) * (seconds + 30),
                  .on_line = [this](std::string_view line) { on_watch_line(line); }},
                 [this](const HttpResponse& response) { on_watch_end(response); });
}

void Reflector::on_watch_line(std::string_view line) {
  const auto event = document_.parse(line);
  const std::string type = event ? (*event)["type"].text() : "";
  if (type.empty() || type == "ERROR") {
    api_->cancel(std::exchange(request_, std::nullopt).value_or(0));
    const std::int64_t code = event ? (*event)["object"]["code"].integer(0, 999) : 0;
    // An error without a code counts as 500, since only a new list makes up for what was missed.
    on_watch_failure({.status = code != 0 ? static_cast<int>(code) : 500},
                     event ? (*event)["object"]["message"].text() : event.error().cause);
    return;
  }
  logged_problem_.clear();
  const Json object = (*event)["object"];
  resource_version_ = object["metadata"]["resourceVersion"].text();
  if (type == "ADDED" || type == "MODIFIED") {
    known_[key_of(object)] = lists_;
    options_.on_change(object);
  } else if (type == "DELETED" && known_.erase(key_of(object)) > 0) {
    options_.on_remove(key_of(object));
  }
}

void Reflector::on_watch_end(const HttpResponse& response) {
  request_.reset();
  if (!response.ok()) {
    on_watch_failure(response, describe_failure(response));
    return;
  }
  is_resuming_ = false;
  failing_since_.reset();
  retries_ = 0;
  logged_problem_.clear();
}

void Reflector::on_watch_failure(const HttpResponse& response, const std::string& problem) {
  // An API server that has restarted cannot resume a watch. The reflector has backed off for that
  // outage already, so it lists without a further delay.
  const bool lists_at_once = is_resuming_ && response.status == kGone;
  if (can_resume_after(response.status)) {
    is_resuming_ = true;
  } else {
    start_over();
  }
  if (!lists_at_once) back_off(problem, response);
}

void Reflector::start_over() {
  listed_ = is_resuming_ = false;
  next_page_.clear();
}

void Reflector::back_off(const std::string& problem, const HttpResponse& response) {
  const Millis now = api_->now();
  // A list that succeeds is no proof of health: the watch after it may fail every time.
  if (now - not_before_ > Millis(60'000)) failures_ = 0;
  retries_ = is_retryable(response) ? retries_ + 1 : 0;
  const Millis backoff = backoff_after(++failures_);
  const bool has_retry_after = is_worth_waiting_for() && response.retry_after > Millis();
  not_before_ =
      now + (has_retry_after ? response.retry_after : std::max(backoff, response.retry_after));
  if (!failing_since_) failing_since_ = now;
  last_status_ = response.status;
  problem_ = problem;
  if (is_quiet_ || std::exchange(logged_problem_, problem) == problem) return;
  log::warn("cannot follow {}, and will keep trying: {}{}", options_.path, problem,
            is_forbidden() ? ". Grant this account the verbs list and watch on it. Upgrading the "
                             "chart restores its roles, and `kerf doctor` names all that they lack."
                           : "");
}

}  // namespace kerf
