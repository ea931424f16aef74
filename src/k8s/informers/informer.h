#pragma once

#include <functional>
#include <string>
#include <vector>

#include "k8s/client/reflector.h"
#include "k8s/informers/cluster_view.h"
#include "k8s/informers/watched_kinds.h"

namespace kerf {

// Lists and watches one kind, decodes each version of an object once, and passes it to every
// handler and then to the ClusterView. Unlike client-go's informer, it caches no objects: each
// handler keeps what it needs.
class Informer {
 public:
  struct Handler {
    std::function<void(const WatchedObject& object)> on_change;
    std::function<void(const std::string& key)> on_remove;
  };

  // Optional callbacks for a kind that cannot be listed.
  struct Options {
    // Called once when the cluster is found not to serve the kind, and again if it loses the kind.
    std::function<void(const WatchedKind& kind)> on_missing;
    // If set, a kind that may not be listed counts as empty, unless it is Required::kAlways.
    std::function<void(const WatchedKind& kind)> on_forbidden;
    // Called once, instead of `on_forbidden`, for a kind that may not be listed and whose
    // WatchedKind::needs_rights is false.
    std::function<void(const WatchedKind& kind)> on_ignored;
  };

  Informer(Api& api, const WatchedKind& kind, Options options);

  // REQUIRES: the reflector has not been pumped yet.
  void subscribe(Handler handler) { handlers_.push_back(std::move(handler)); }
  // Subscribes the view. It comes last and takes the decoded value over, so that no pod is copied.
  // REQUIRES: the reflector has not been pumped yet.
  void feed(ClusterView& view) { view_ = &view; }

  Reflector& reflector() { return reflector_; }
  const Reflector& reflector() const { return reflector_; }

 private:
  Reflector::Options reflector_options();
  void on_change(const Json& json);
  void on_remove(const std::string& key);
  void on_served(bool is_served);

  const WatchedKind* kind_;
  Options options_;
  std::vector<Handler> handlers_;
  ClusterView* view_ = nullptr;
  bool is_served_ = true;
  bool is_ignored_ = false;
  Reflector reflector_;
};

}  // namespace kerf
