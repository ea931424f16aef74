#include "controlplane/scheduler/config_map_store.h"

#include "base/json_output.h"
#include "k8s/json/json.h"

namespace kerf {

ConfigMapStore::ConfigMapStore(Api& api, Subject subject)
    : api_(&api),
      subject_(std::move(subject)),
      queue_(api, 1),
      next_save_(api.now() + subject_.between_saves) {
  const HttpRequest request{
      .path = path_in_namespace(subject_.name_space, "configmaps", subject_.name),
      .timeout = Millis(5000)};
  queue_.push(request, std::bind_front(&ConfigMapStore::on_read, this));
}

WriteQueue::Verdict ConfigMapStore::on_read(const HttpResponse& response) {
  has_read_ = true;
  exists_ = response.ok();
  may_write_ = response.status == 404;
  if (!subject_.decode && (exists_ || may_write_)) {
    may_write_ = true;
    next_save_ = api_->now();
  }
  if (may_write_) return WriteQueue::Verdict::kDone;
  JsonDocument document;
  const auto object = document.parse(response.body);
  if (exists_ && object) saved_ = (*object)["data"][subject_.key].text();
  Result<Restore> loaded =
      exists_ ? subject_.decode(saved_) : failed("{}", describe_failure(response));
  may_write_ = problem_.check(
      loaded, "leaving the ConfigMap " + subject_.name + " alone, and learning afresh");
  if (loaded) loaded_ = std::move(*loaded);
  return exists_ || is_final_refusal(response) ? WriteQueue::Verdict::kDone
                                               : WriteQueue::Verdict::kTryAgain;
}

void ConfigMapStore::restore() {
  if (loaded_) std::exchange(loaded_, nullptr)();
}

void ConfigMapStore::pump() {
  if (api_->now() >= next_save_) save();
  queue_.pump();
}

void ConfigMapStore::save() {
  next_save_ = api_->now() + subject_.between_saves;
  const std::string text = may_write_ && !loaded_ ? subject_.encode().value_or(saved_) : saved_;
  if (text == saved_) return;
  const auto prepare = [this, text] {
    const JsonValue config_map = {{"metadata", {{"name", subject_.name}}},
                                  {"data", {{subject_.key, text}}}};
    return json_request(
        exists_ ? "PUT" : "POST",
        path_in_namespace(subject_.name_space, "configmaps", exists_ ? subject_.name : ""),
        to_json_text(config_map));
  };
  const auto on_response = [this, text](const HttpResponse& response) {
    if (response.ok()) saved_ = text;
    exists_ = response.ok() || response.status == 409 || (exists_ && response.status != 404);
    problem_.check(check_response(response), "cannot save the ConfigMap " + subject_.name);
    return WriteQueue::Verdict::kDone;
  };
  queue_.push({prepare, on_response});
}

}  // namespace kerf
