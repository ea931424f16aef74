#include "kube/reflector.h"

#include <algorithm>

#include "base/backoff.h"
#include "base/log.h"

namespace kerf {
namespace {

constexpr int kPageSize = 500;
constexpr int kWatchSeconds = 300;
constexpr int kGone = 410;
constexpr Millis kBetweenLooksForADefinition{3000};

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
  not_before_ = api_->now();
}

std::string Reflector::query() const {
  return fmt::format("{}?fieldSelector={}", options_.path, url_escape(options_.field_selector));
}

std::string Reflector::key_of(const Json& object) const {
  const Json metadata = object["metadata"];
  if (options_.by_uid) return metadata["uid"].text();
  const std::string name_space = metadata["namespace"].text();
  return (name_space.empty() ? "" : name_space + '/') + metadata["name"].text();
}

void Reflector::list_page() {
  if (next_page_.empty()) unconfirmed_ = known_;
  request_ = api_->send(
      {.path = fmt::format("{}&limit={}&continue={}", query(), kPageSize, url_escape(next_page_)),
       .timeout = Millis(70'000)},
      [this](const HttpResponse& response) { on_page(response); });
}

void Reflector::on_page(const HttpResponse& response) {
  request_.reset();
  const bool is_forbidden = response.status == 403 && options_.on_forbidden;
  if (is_forbidden || (response.status == 404 && options_.may_be_undefined)) {
    if (is_forbidden) options_.on_forbidden();
    is_undefined_ = true;
    next_page_.clear();
    unconfirmed_ = known_;
    not_before_ = api_->now() + kBetweenLooksForADefinition;
    return finish_list();
  }
  if (response.status == kGone || (response.ok() && std::exchange(is_undefined_, false))) {
    start_over();
  }
  if (!response.ok()) return pause(describe_failure(response), response.retry_after);
  const auto page = document_.parse(response.body);
  if (!page) return pause("the list is not JSON: " + page.error().cause);
  resource_version_ = (*page)["metadata"]["resourceVersion"].text();
  // Taking some other answer for an empty list would free every GPU.
  if (resource_version_.empty()) return pause("the answer is not a Kubernetes list");

  next_page_ = (*page)["metadata"]["continue"].text();
  for (const Json& object : (*page)["items"].items()) {
    std::string key = key_of(object);
    unconfirmed_.erase(key);
    known_.insert(std::move(key));
    options_.on_change(object);
  }
  if (next_page_.empty()) finish_list();
}

void Reflector::finish_list() {
  for (const std::string& key : std::exchange(unconfirmed_, {})) {
    known_.erase(key);
    options_.on_remove(key);
  }
  listed_ = true;
}

void Reflector::watch() {
  not_before_ = api_->now() + Millis(1000);  // Against a server that ends every watch at once.
  request_ =
      api_->send({.path = fmt::format(
                      "{}&watch=1&allowWatchBookmarks=true&timeoutSeconds={}&resourceVersion={}",
                      query(), kWatchSeconds, url_escape(resource_version_)),
                  .timeout = Millis(1000) * (kWatchSeconds + 30),
                  .on_line = [this](std::string_view line) { on_watch_line(line); }},
                 [this](const HttpResponse& response) { on_watch_end(response); });
}

void Reflector::on_watch_line(std::string_view line) {
  const auto event = document_.parse(line);
  const std::string type = event ? (*event)["type"].text() : "";
  if (type.empty() || type == "ERROR") {
    // Mostly "410 Gone". Whatever it is, a list makes up for what was missed.
    api_->cancel(std::exchange(request_, std::nullopt).value_or(0));
    start_over();
    return pause(event ? (*event)["object"]["message"].text() : event.error().cause);
  }
  const Json object = (*event)["object"];
  resource_version_ = object["metadata"]["resourceVersion"].text();
  if (type == "ADDED" || type == "MODIFIED") {
    known_.insert(key_of(object));
    options_.on_change(object);
  } else if (type == "DELETED" && known_.erase(key_of(object)) > 0) {
    options_.on_remove(key_of(object));
  }
}

void Reflector::on_watch_end(const HttpResponse& response) {
  request_.reset();
  if (response.ok()) return;
  start_over();
  pause(describe_failure(response), response.retry_after);
}

void Reflector::start_over() {
  listed_ = false;
  next_page_.clear();
}

void Reflector::pause(std::string_view problem, Millis at_least) {
  // A list that succeeds is no proof of health: the watch after it may fail every time.
  if (api_->now() - not_before_ > Millis(60'000)) failures_ = 0;
  const Millis delay = std::max(backoff_after(++failures_), at_least);
  not_before_ = api_->now() + delay;
  problem_ = problem;
  log::warn("cannot follow {}, trying again in {} ms: {}", options_.path, delay.count(), problem);
}

}  // namespace kerf
