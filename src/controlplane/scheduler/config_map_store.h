#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "base/recurring_problem.h"
#include "k8s/client/write_queue.h"
#include "scheduler/framework/events.h"

namespace kerf {

// Keeps something that the engine learns in a ConfigMap, for one term: reads it at the start, and
// writes it when it has changed. Scheduling does not depend on it, so every failure is only logged.
class ConfigMapStore {
 public:
  struct Subject {
    std::string name_space;
    std::string name;
    std::string key;
    std::function<Result<Event>(const std::string&)>
        decode;                                          // Without it, what was kept is dropped.
    std::function<std::optional<std::string>()> encode;  // Absent while there is nothing to keep.
    Millis between_saves{60'000};
  };

  ConfigMapStore(Api& api, Subject subject);

  // Sends what is due.
  void pump();

  bool has_read() const { return has_read_; }
  std::optional<Event> take_loaded() { return std::exchange(loaded_, std::nullopt); }

  void save();
  bool is_idle() const { return queue_.unsent() + queue_.in_flight() == 0; }

 private:
  WriteQueue::Verdict on_read(const HttpResponse& response);

  const Api* api_;
  Subject subject_;
  WriteQueue queue_;
  bool has_read_ = false;
  std::optional<Event> loaded_;
  // False until it is known that nothing would be lost, such as what a later Kerf wrote.
  bool may_write_ = false;
  bool exists_ = false;
  std::string saved_;
  Millis next_save_;
  RecurringProblem problem_;
};

}  // namespace kerf
