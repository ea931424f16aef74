#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "base/recurring_problem.h"
#include "k8s/client/reflector.h"
#include "k8s/client/write_queue.h"

namespace kerf {

// Keeps the objects of one collection that have the label kerf.dev/stand-in equal to a wanted set.
// An object is known by its name alone and is never changed. So whichever leader has created one,
// the next neither repeats it nor leaves it behind.
class OwnedObjects {
 public:
  using Wanted = std::map<std::string, std::string>;  // By name, the JSON to create.

  // `on_change` is optional, and gets each version of an object that has the label.
  OwnedObjects(Api& api, std::string path, std::function<void(const Json&)> on_change = {});

  void set_wanted(Wanted wanted) { wanted_ = std::move(wanted); }
  // Follows the collection, and sends the requests that are due. Nothing is created while anything
  // is left to delete.
  void pump();

  // Whether every wanted object exists.
  bool has_all() const;
  // Whether no object exists or is being created that is not wanted.
  bool has_no_surplus() const;
  const std::string& path() const { return reflector_.path(); }

 private:
  void send(const std::string& name, HttpRequest request, bool creates);

  const Api* api_;
  Wanted wanted_;
  std::set<std::string> existing_;
  std::set<std::string> busy_;  // These have a request queued or in flight.
  Millis not_before_;
  RecurringProblem problem_;
  Reflector reflector_;
  WriteQueue queue_;
};

}  // namespace kerf
