#include "k8s/informers/informer.h"

#include <utility>

namespace kerf {

Informer::Informer(Api& api, const WatchedKind& kind, Options options)
    : kind_(&kind), options_(std::move(options)), reflector_(api, reflector_options()) {}

Reflector::Options Informer::reflector_options() {
  Reflector::Options options{.path = kind_->path,
                             .field_selector = kind_->field_selector,
                             .by_uid = kind_->by_uid,
                             .on_change = std::bind_front(&Informer::on_change, this),
                             .on_remove = std::bind_front(&Informer::on_remove, this),
                             .may_be_undefined = kind_->may_be_undefined,
                             .on_served = std::bind_front(&Informer::on_served, this),
                             .watches_all = kind_->id == KindId::kPods};
  // Most kinds of owners are missing from most clusters. See Informers::poll_owners().
  if (kind_->workload_kind != nullptr) options.poll_interval = Millis(60'000);
  if (!kind_->needs_rights) {
    options.on_forbidden = [this] {
      if (options_.on_ignored && !std::exchange(is_ignored_, true)) options_.on_ignored(*kind_);
    };
  } else if (options_.on_forbidden && kind_->required != WatchedKind::Required::kAlways) {
    options.on_forbidden = [this] { options_.on_forbidden(*kind_); };
  }
  return options;
}

void Informer::on_change(const Json& json) {
  WatchedObject object = kind_->decode(json);
  for (const Handler& handler : handlers_) handler.on_change(object);
  if (view_ != nullptr) view_->changed(*kind_, std::move(object));
  // A problem in a field that only a handler reads must not be blamed on the next object of a list.
  json.take_problem();
}

void Informer::on_remove(const std::string& key) {
  for (const Handler& handler : handlers_) handler.on_remove(key);
  if (view_ != nullptr) view_->removed(*kind_, key);
}

void Informer::on_served(bool is_served) {
  const bool was_served = std::exchange(is_served_, is_served);
  if (was_served && !is_served && options_.on_missing) options_.on_missing(*kind_);
  if (view_ != nullptr && kind_->id == KindId::kResourceClaims) view_->set_claims_served(is_served);
}

}  // namespace kerf
