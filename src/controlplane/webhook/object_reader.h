#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>

#include "k8s/client/api_client.h"
#include "k8s/workloads/owner_chain.h"

namespace kerf {

// Reads the objects around a new pod from the API server, while its review waits. A watch could lag
// behind the pod. Answers are kept for a few seconds, since a workload's pods come in a burst.
//
// Whatever cannot be read counts as absent. It is for one thread, and has a client of its own.
class ObjectReader {
 public:
  // With a null `api`, everything is absent.
  ObjectReader(ApiClient* api, const WorkloadKinds& kinds) : api_(api), kinds_(&kinds) {}

  // Call this before each review. It invalidates what the other functions have returned.
  void forget_old_answers();

  OwnerChain owners_of(const PodObject& pod);
  // Whether the namespace has the label kerf.dev/schedule: all.
  bool gives_all_pods(const std::string& name_space);
  // Whether it is certain that Volcano's scheduler has not run. It creates queues when it starts.
  bool lacks_volcano();

 private:
  struct Answer {
    bool is_yes = false;
    std::optional<Owner> owner;
    bool is_not_found = false;  // The API server has said that there is no such object.
  };

  // `key` identifies the object, and `decode` gets it if it exists.
  const Answer& read(const std::string& key, const std::string& path,
                     const std::function<Answer(const Json&)>& decode);

  ApiClient* api_;
  const WorkloadKinds* kinds_;
  JsonDocument document_;
  std::map<std::string, Answer> answers_;
  std::deque<std::pair<Millis, std::string>> expiries_;
  Millis paused_until_;  // After a timeout, nothing is read for a while.
  Millis paid_off_at_;   // When past reads stop counting against the limit on read time.
  std::set<std::string> warned_of_;
};

}  // namespace kerf
