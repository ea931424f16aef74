#pragma once

#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "base/recurring_problem.h"
#include "k8s/client/write_queue.h"

namespace kerf {

// Stores one value in a ConfigMap for one leader's term: it reads the value at the start, and
// writes it periodically if it has changed. Scheduling does not depend on it, so a failure is only
// logged.
class ConfigMapStore {
 public:
  using Restore = std::function<void()>;

  // Says where the value is stored, and how it is converted.
  struct Subject {
    std::string name_space;
    std::string name;
    std::string key;
    // Turns the stored text into a call that restores it. If unset, that text is just overwritten.
    std::function<Result<Restore>(const std::string&)> decode;
    // Returns the text to store, or nothing while there is nothing to save.
    std::function<std::optional<std::string>()> encode;
    Millis between_saves{60'000};
  };

  ConfigMapStore(Api& api, Subject subject);

  // Saves if that is due, and sends the requests that are due.
  void pump();

  // Whether the first read has ended, with or without success.
  bool has_read() const { return has_read_; }
  // Restores the value that was read, once. Nothing is saved while that value waits for this.
  void restore();

  // Queues a write at once, if the value has changed.
  void save();
  bool is_idle() const { return queue_.unsent() + queue_.in_flight() == 0; }

 private:
  WriteQueue::Verdict on_read(const HttpResponse& response);

  const Api* api_;
  Subject subject_;
  WriteQueue queue_;
  bool has_read_ = false;
  Restore loaded_;
  // Writing is allowed only once it is known to lose nothing, such as a format of a newer Kerf.
  bool may_write_ = false;
  bool exists_ = false;
  std::string saved_;
  Millis next_save_;
  RecurringProblem problem_;
};

}  // namespace kerf
