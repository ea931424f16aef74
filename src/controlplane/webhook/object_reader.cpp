#include "controlplane/webhook/object_reader.h"

#include <algorithm>
#include <array>

#include "base/containers.h"
#include "base/log.h"
#include "k8s/fields/names.h"
#include "k8s/objects/object_kinds.h"

namespace kerf {
namespace {

constexpr Millis kReadTimeout{1000};
constexpr Millis kAnswerLifetime{2000};
// Reviews are answered one at a time, so a slow API server must not be asked for each of them.
constexpr Millis kPauseAfterTimeout{5000};
// For the same reason, reads may take only a quarter of the time, in bursts of up to one second.
constexpr std::int64_t kTimePerReadTime = 4;
constexpr Millis kLargestDebt{4000};

}  // namespace

void ObjectReader::forget_old_answers() {
  for (; !expiries_.empty() && expiries_.front().first <= api_->now(); expiries_.pop_front()) {
    answers_.erase(expiries_.front().second);
  }
}

const ObjectReader::Answer& ObjectReader::read(const std::string& key, const std::string& path,
                                               const std::function<Answer(const Json&)>& decode) {
  static const Answer absent;
  if (const Answer* known = find_or_null(answers_, key)) return *known;
  if (api_ == nullptr) return absent;
  const Millis start = api_->now();
  if (start < paused_until_ || start + kLargestDebt < paid_off_at_) return absent;
  const HttpResponse response = api_->call({.path = path, .timeout = kReadTimeout});
  paid_off_at_ = std::max(paid_off_at_, start) + ((api_->now() - start) * kTimePerReadTime);
  if (response.status == 0) paused_until_ = api_->now() + kPauseAfterTimeout;
  const std::string collection = path.substr(0, path.rfind('/'));
  const std::string resource = collection.substr(collection.rfind('/') + 1);
  if (!response.ok() && response.status != 404 && warned_of_.insert(resource).second) {
    log::warn("cannot get {}, so pods without GPUs that depend on them keep their scheduler: {}",
              resource, describe_failure(response));
  }
  const auto object = document_.parse(response.body);
  expiries_.emplace_back(api_->now() + kAnswerLifetime, key);
  return answers_[key] = response.ok() && object ? decode(*object)
                                                 : Answer{.is_not_found = response.status == 404};
}

OwnerChain ObjectReader::owners_of(const PodObject& pod) {
  const auto lookup = [&](const WorkloadKind& kind, const OwnerRef& ref) -> const Owner* {
    const std::string path =
        path_in_namespace(pod.name_space(), kind.resource, ref.name, "apis/" + kind.api_version);
    const auto decode = [&kind](const Json& object) {
      return Answer{true, decode_owner(kind, object)};
    };
    const Answer& answer = read(path + ' ' + ref.uid, path, decode);
    return answer.owner ? &*answer.owner : nullptr;
  };
  return OwnerChain::of(pod.controller, pod.pod.constraints->labels, *kinds_, lookup);
}

bool ObjectReader::gives_all_pods(const std::string& name_space) {
  const std::string path = "/api/v1/namespaces/" + url_escape(name_space);
  const auto decode = [](const Json& object) {
    return Answer{object["metadata"]["labels"][names::kScheduleLabel].text() == "all"};
  };
  return read(path, path, decode).is_yes;
}

// Older versions have no root queue, and the default queue can be renamed.
bool ObjectReader::lacks_volcano() {
  return std::ranges::all_of(std::array{"/root", "/default"}, [this](const char* name) {
    const std::string path = std::string(kVolcanoQueuesPath) + name;
    return read(path, path, [](const Json& /*object*/) { return Answer{true}; }).is_not_found;
  });
}

}  // namespace kerf
