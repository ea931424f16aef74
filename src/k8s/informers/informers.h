#pragma once

#include <functional>
#include <map>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "k8s/informers/informer.h"

namespace kerf {

// A new or changed object, as a subscriber gets it. The references are valid during the call only.
template <typename T>
struct ObjectUpdate {
  const T& value;
  bool is_valid;     // If false, `value` has only the part that could be read.
  const Json& json;  // For the fields that `value` lacks.
};

// The informers of one process, like client-go's shared informer factory. A kind is watched once
// however many subscribe to it, and not at all if nobody does.
//
//   API server ──► Reflector ──► Informer ──► handlers, such as the controllers'
//                                         └─► ClusterView ──► events for the engine
class Informers {
 public:
  // How long a failing first list of a Required::kFirstList kind holds up scheduling.
  static constexpr Millis kFirstListTimeout{60'000};

  Informers(Api& api, Informer::Options options) : api_(&api), options_(std::move(options)) {}

  // Calls `on_change` with an ObjectUpdate<T> for each version of an object of the kind, and
  // `on_remove` with the key of each that is deleted. REQUIRES: pump() has not been called.
  template <typename T, typename OnChange>
  void subscribe(KindTag<T> tag, OnChange on_change,
                 std::function<void(const std::string& key)> on_remove) {
    const auto typed = [on_change](const WatchedObject& object) {
      on_change(ObjectUpdate<T>{value_of<T>(object), !object.problem, object.json});
    };
    informer_for(watched_kind(tag.id)).subscribe({typed, std::move(on_remove)});
  }

  // Passes the objects of `kind` to `view`. REQUIRES: pump() has not been called.
  void feed(const WatchedKind& kind, ClusterView& view) { informer_for(kind).feed(view); }

  // Passes the owners of each of the view's workload kinds to it. REQUIRES: pump() has not been
  // called, and neither has this.
  void feed_owners(ClusterView& view);
  // Looks for a missing kind of owner without the usual delay, because a pod has named it.
  void poll_owners(const WorkloadKind& workload_kind);

  // Starts the requests that are due.
  void pump();

  // Lists a kind anew, so that it is current as of some moment after this call.
  void list_again(const WatchedKind& kind);

  // Whether every kind is known as well as WatchedKind::required demands.
  bool allow_decisions() const;
  // Whether the kind is watched and its reflector is current.
  bool is_current(KindId id) const;
  // Returns the kind's Reflector::listed_at(). REQUIRES: the kind is watched.
  Millis listed_at(KindId id) const;
  // Returns the kinds whose last request failed, and which have not caught up since.
  std::vector<const WatchedKind*> failing_kinds() const;

  // For a caller that drives the reflectors itself, in place of pump().
  std::vector<Reflector*> reflectors();

 private:
  template <typename T>
  static const T& value_of(const WatchedObject& object) {
    if constexpr (std::is_same_v<T, Node> || std::is_same_v<T, PodObject>) {
      return std::get<T>(object.value);
    } else {
      return std::get<T>(std::get<ClusterObject>(object.value));
    }
  }

  // The kinds of owners come after those of watched_kinds(), and each list keeps its order.
  struct ListingOrder {
    bool operator()(const WatchedKind* a, const WatchedKind* b) const {
      return std::pair(a->workload_kind != nullptr, a) < std::pair(b->workload_kind != nullptr, b);
    }
  };

  Informer& informer_for(const WatchedKind& kind);

  Api* api_;
  Informer::Options options_;
  std::vector<WatchedKind> owner_kinds_;
  std::map<const WatchedKind*, Informer, ListingOrder> informers_;
};

}  // namespace kerf
